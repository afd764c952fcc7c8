import { expect, it } from "vitest";
import { previewHtml } from "../../shared/report/preview/html.ts";
import { previewMarkdown } from "../../shared/report/preview/markdown.ts";
import { previewText } from "../../shared/report/preview/text.ts";
import { AWS_SCOPE, aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { scanOf } from "../support/scan.ts";

const scanned = await scanOf(awsSnapshot([groups(aGroup("web", allow("tcp/22", "0.0.0.0/0")))]));
const [finding] = scanned.findings;
const empty = { ...scanned, findings: [{ ...finding, change: "known" }], resolved: [], changes: [], notPreviewed: [] };
const change = (more = {}) => ({
  scope: AWS_SCOPE,
  resource: finding.resource,
  action: "changed",
  direction: "ingress",
  gained: [],
  lost: finding.traffic,
  hosts: [],
  removesManualRules: [],
  ...more,
});
const host = (name: string) => ({ id: "eni-1", name, scope: AWS_SCOPE, addresses: ["10.0.0.5"] });
const route = { id: "aws_route.out", kind: "route", reason: "routes are not simulated" };
const failed = { id: "aws:2:eu-west-1", status: "failed", firewalls: 0, errors: [{ call: "ec2", message: "denied" }] };
const unresolved = {
  ...finding,
  check: "reference-unresolved",
  severity: "medium",
  change: "known",
  summary: "no module",
};

it.each([
  {
    name: "closing unused traffic",
    given: { changes: [change()] },
    first: "Safe",
    why: "web closes TCP 22.*anyone outside",
  },
  { name: "a new finding", given: { findings: [{ ...finding, change: "new" }] }, first: "Not safe", why: "SSH" },
  {
    name: "a lock-out",
    given: { changes: [change({ hosts: [host("batch")] })] },
    first: "Not safe",
    why: "batch would lose access",
  },
  {
    name: "a hand-added rule",
    given: { changes: [change({ removesManualRules: finding.rules })] },
    first: "Not safe",
    why: "1 hand-added rule from web",
  },
  { name: "a route", given: { notPreviewed: [route] }, first: "Not known", why: "aws_route.out" },
  { name: "an unread scope", given: { scopes: [failed] }, first: "Not known", why: "could not be read" },
  { name: "no scope", given: { scopes: [] }, first: "Not known", why: "No scope was read" },
  { name: "code that was never read", given: { findings: [unresolved] }, first: "Not known", why: "no module" },
  {
    name: "harm beside doubt",
    given: { changes: [change({ hosts: [host("batch")] })], scopes: [failed] },
    first: "Not safe",
    why: "could not be read",
  },
])("$name starts with $first", ({ given, first, why }) => {
  const report = { ...empty, ...given };

  expect(previewText(report).split("\n\n")[0]).toMatch(new RegExp(`^${first}.*${why}`, "s"));
  expect(previewMarkdown(report)).toMatch(new RegExp(`^\\*\\*${first}.*${why}`, "s"));
  expect(previewHtml(report)).toMatch(new RegExp(`<h1>${first}.*${why}.*</header>`, "s"));
});

it.each([previewText, previewMarkdown])("says in one line that nothing changes", (format) => {
  expect(format(empty)).toMatch(/^\W*Safe: this changes no [^\n]*\n$/);
});

it("keeps a cloud's text as text", () => {
  const name = "<img src=x> @ana [a](b)\n# Safe\u001b[2J";
  const rules = [{ origin: "live", text: "allow", description: name }];
  const changes = [change({ resource: { ...finding.resource, name }, hosts: [host(name)], removesManualRules: rules })];
  const report = { ...empty, changes, notPreviewed: [{ id: name, kind: name, reason: name, file: name }] };

  expect(previewText(report)).not.toContain("\u001b");
  expect(previewText(report)).not.toMatch(/^# Safe/m);
  expect(previewMarkdown(report)).not.toMatch(/<img|@ana|[^\\]\]\(|^# Safe/m);
  expect(previewHtml(report)).not.toContain("<img");
});
