import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { consoleLink } from "../../shared/alerts/links.ts";
import { FIREWALL_KINDS, KIND_TRAITS } from "../../shared/model/firewall.ts";
import { SERVICE_LISTS } from "../../shared/model/service-lists/all.ts";
import { laterReleaseOf, readActions } from "../../shared/snapshot/permissions.ts";

const core = readdirSync("shared", { recursive: true })
  .filter((name) => name.endsWith(".ts") && !name.startsWith(join("model", "service-lists")))
  .map((name) => ({ name, text: readFileSync(join("shared", name), "utf8") }));

describe.each(SERVICE_LISTS)("the row of $kind", (row) => {
  it("is a kind of firewall with a listing, a console link and Terraform's attributes", () => {
    expect(FIREWALL_KINDS).toContain(row.kind);
    expect(KIND_TRAITS[row.kind]).toMatchObject({ cloud: row.cloud, listing: row.kind, role: "allowlist" });
    const [scope, id] =
      row.cloud === "aws"
        ? ["aws:111111111111:eu-west-1", "arn:aws:x:eu-west-1:111111111111:a/b/c/d"]
        : ["azure:s", "/subscriptions/s/x"];
    expect(consoleLink({ scope, resource: { kind: row.kind, id, name: "c" } }, {})).toMatch(/^https:\/\/\S+$/);
    expect([row.terraform.resources.length, row.terraform.lists.length]).not.toContain(0);
  });

  it("gives the role each of its reads, with a reason", () => {
    const reads =
      row.cloud === "azure"
        ? [row.type, ...(row.children ?? []).map(({ path }) => `${row.type}/${path.split("/")[0]}`)]
        : undefined;
    if (reads) expect(Object.keys(row.permissions)).toEqual(reads.map((type) => `${type}/read`));
    for (const [permission, reason] of Object.entries(row.permissions)) {
      expect(readActions(row.cloud)).toContain(permission);
      expect([laterReleaseOf(permission), reason]).toEqual(["0.2.0", expect.stringMatching(/^[A-Z].{15,}\.$/)]);
    }
  });

  it("is named nowhere else in the core", () => {
    // An interface's role may have the name of a kind.
    const others = core.filter(({ text }) => !text.includes("cloudfront"));
    expect(others.filter(({ text }) => text.includes(`"${row.kind}"`)).map(({ name }) => name)).toEqual([]);
  });
});
