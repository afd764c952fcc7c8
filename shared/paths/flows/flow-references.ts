// Gives the references in a baseline's flows their values.

import type { CheckContext } from "../../analysis/context.ts";
import { findReferenced } from "../../analysis/reference-index.ts";
import { resolverFor } from "../../analysis/resolve.ts";
import { groupsNamedBy } from "../../model/firewall.ts";
import { type Match, ResourceIndex } from "../../model/match.ts";
import { describeResource, NO_TAGS, type Resource } from "../../model/resource.ts";
import type { Reference, RulePeer, Unresolved } from "../../model/rule.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { uniqueBy } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";

const GROUP_KINDS = ["security-group", "network-security-group", "firewall"];

export function isGroupPeer({ reference }: RulePeer): boolean {
  return reference?.kind === "group" || reference?.kind === "asg";
}

interface GroupLookup {
  readonly groups: readonly Resource[];
  readonly unresolved?: Unresolved;
}

export class FlowReferences {
  readonly #context: CheckContext;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  /** Code knows an application security group only from the rules that name it. */
  readonly applicationGroups = lazy((): ResourceIndex<Resource> => {
    const { mode, references, firewallContexts } = this.#context;
    if (mode === "scan") return references.applicationGroups();
    const named = firewallContexts.flatMap(({ firewall }) =>
      groupsNamedBy(firewall, "both").map(({ id = "", text }) => {
        const name = text.replace(/^asg:/i, "");
        const { scope, place } = firewall;
        return { id, name, kind: "application-security-group", scope, place, networks: [], tags: NO_TAGS };
      }),
    );
    return new ResourceIndex<Resource>(uniqueBy(named, ({ scope, id }) => `${scope} ${id.toLowerCase()}`));
  });

  readonly #findApplicationGroups = memoise((match: Match) => this.applicationGroups().find(match));

  readonly #findGroups = memoise((match: Match): Resource[] =>
    this.#context.references.firewalls.find({ ...match, kind: GROUP_KINDS }),
  );

  groups(peer: RulePeer, from: Resource): GroupLookup {
    const reference = peer.reference as Reference;
    const isAsg = reference.kind === "asg";
    const find = isAsg ? this.#findApplicationGroups : this.#findGroups;
    const { hits, ambiguous } = findReferenced(find, reference, from, this.#context.estate.lookups);
    if (hits.length > 0 && !ambiguous) return { groups: hits };
    const candidates = ambiguous ? hits.map(describeResource) : undefined;
    const reason = candidates
      ? `${listOf(candidates)} fit it equally well`
      : `no ${isAsg ? "application " : ""}security group that was read goes by it`;
    return { groups: [], unresolved: { reason, candidates, needsScan: !ambiguous, hasMatch: ambiguous } };
  }

  /** Resolves any peer that is not a group. */
  addresses(peer: RulePeer, from: Resource): RulePeer {
    return resolverFor(this.#context, from).resolve(peer);
  }
}
