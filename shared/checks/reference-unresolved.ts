import type { CheckContext } from "../analysis/context.ts";
import { entryResource } from "../analysis/declared.ts";
import type { Pairing } from "../analysis/pairing.ts";
import { findPossibleScopes } from "../analysis/placement.ts";
import type { DesiredFirewall, UnreadSource } from "../baseline/model/baseline.ts";
import type { ValuesFile } from "../baseline/model/variant.ts";
import { describeResource, ESTATE, NO_TAGS } from "../model/resource.ts";
import { causeKey } from "../model/root-cause.ts";
import { DIRECTIONS, type Unresolved } from "../model/rule.ts";
import { resolvedFlows } from "../paths/flows/all-flows.ts";
import { flowCause } from "../paths/flows/declared-flow.ts";
import { uniqueBy } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Candidate, Check } from "./check.ts";
import { fromPartners } from "./partner-outdated.ts";
import { checkRules } from "./unresolved/rules.ts";
import { filesFor, isAside, LIBRARY_ROOT } from "./unresolved/sources.ts";
import { causeNotes, describeUnresolved, whatToPass } from "./unresolved/wording.ts";

export const referenceUnresolved: Check = {
  id: "reference-unresolved",
  summary:
    "Part of the baseline could not be read, or a value in it is unknown or ambiguous. Live traffic that it could account for is not called drift.",
  grading: "medium, or low if no possible value could cause a worse finding",
  lints: true,
  compares: true,
  run: (context) => [
    // No value of a network ACL can make a finding in `lint`, and one that cannot be paired is not reported.
    ...context.firewallContexts
      .filter(({ firewall }) => context.mode === "scan" || !isAcl(firewall))
      .flatMap((fw) => DIRECTIONS.flatMap((direction) => checkRules(fw, direction, context))),
    ...context.baseline.unreadSources.map((source) => fromUnreadSource(source, context)),
    ...context.unmatched.filter((entry) => !isAcl(entry)).flatMap((entry) => fromUnnamed(entry, context) ?? []),
    ...context.ambiguous.filter(({ entry }) => !entry.optional && !isAcl(entry)).map(fromAmbiguous),
    ...fromFlows(context),
    ...fromPartners(context),
  ],
};

function isAcl({ kind }: Pick<DesiredFirewall, "kind">): boolean {
  return kind === "network-acl";
}

function fromUnreadSource(unread: UnreadSource, { mode, baseline }: CheckContext): Candidate {
  const { id, reason, remedy, source, place, cause, harmless, skipped } = unread;
  const scope = mode === "lint" ? source : ESTATE;
  const aside = isAside(source, baseline);
  return {
    about: { id, name: id, kind: "firewall", tags: NO_TAGS, place, scope, networks: [] },
    direction: "ingress",
    cause: source,
    root: aside ? LIBRARY_ROOT : cause && causeKey(cause),
    describe: () => ({
      // A run that skipped every firewall must not pass.
      severity: harmless || aside || (skipped && baseline.firewalls.length > 0) ? "low" : "medium",
      summary: reason,
      notes: ["Whatever firewalls and rules it declares are not checked."],
      remedy: remedy ?? "Make it readable, or use a plan or the output of `driftwall baseline export` as the baseline.",
      rules: [],
    }),
  };
}

function fromUnpaired(
  entry: DesiredFirewall,
  { reason, cause, candidates }: Unresolved,
  files: readonly ValuesFile[] = [],
  remedy?: string,
): Candidate {
  return {
    about: entryResource(entry, ESTATE),
    direction: "ingress",
    cause: entry.source,
    root: cause && causeKey(cause),
    describe: () => ({
      severity: "medium",
      summary: `${entry.name} cannot be paired with a live firewall: ${reason}`,
      notes: ["Until it can, changes to it are not drift.", ...causeNotes(cause)],
      remedy:
        remedy ??
        whatToPass(cause, files) ??
        "Supply the values that its name is made of or the state that holds its id, or give it a name of its own.",
      rules: entry.rules.ingress ?? [],
      hasMatch: candidates !== undefined,
      candidates,
    }),
  };
}

function fromUnnamed(entry: DesiredFirewall, { scopes, baseline }: CheckContext): Candidate | undefined {
  const isHere = entry.unnamed && !entry.optional && findPossibleScopes(entry, scopes, baseline.scopes).read.length > 0;
  return isHere && entry.unnamed
    ? fromUnpaired(entry, entry.unnamed, filesFor(entry.unnamed.cause, entry.source, baseline))
    : undefined;
}

function fromAmbiguous({ entry, ambiguousMatches, rivals }: Pairing): Candidate {
  const candidates = ambiguousMatches.map(describeResource);
  if (rivals) {
    const reason = `${listOf(rivals.map(({ source }) => source))} each declare ${listOf(candidates)}`;
    const remedy =
      "Say where each is deployed, with `allowed_account_ids`, `subscription_id` or the `scopes` of an `include`, or give each its state.";
    return { ...fromUnpaired(entry, { reason, candidates }, [], remedy), root: reason };
  }
  return fromUnpaired(entry, { reason: `${listOf(candidates)} fit it equally well`, candidates });
}

function fromFlows(context: CheckContext): Candidate[] {
  const isScan = context.mode === "scan";
  const unresolved = resolvedFlows(context).unresolved.filter(({ needsScan }) => isScan || !needsScan);
  return uniqueBy(unresolved, ({ flow, peer }) => `${flowCause(flow)}\0${peer.text}`).map(({ flow, peer, ...why }) => {
    const [name, scope] = [flowCause(flow), isScan ? ESTATE : flow.source];
    return {
      about: { id: name, name, kind: "flow", tags: NO_TAGS, place: flow.place, scope, networks: [] },
      direction: "ingress",
      cause: peer.text,
      root: `flows ${peer.text}`,
      describe: () => ({
        ...describeUnresolved(peer.text, why, "Correct the reference, or let the scan read what it names."),
        severity: "medium",
        notes: ["That end of the flow is not checked until the value is known."],
        rules: [],
      }),
    };
  });
}
