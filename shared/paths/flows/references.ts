// Gives the references in a baseline's flows their values.
import type { Context } from "../../analysis/context.ts";
import { lookUp } from "../../analysis/directory.ts";
import { Resolver } from "../../analysis/resolve.ts";
import { groupsNamedBy } from "../../model/firewall.ts";
import { Catalogue, type Match } from "../../model/match.ts";
import { Policy } from "../../model/policy.ts";
import { NO_TAGS, type Resource } from "../../model/resource.ts";
import type { Party, Reference, Unresolved } from "../../model/rule.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { uniqueBy } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";

export function isGroupParty({ reference }: Party): boolean {
  return reference?.kind === "group" || reference?.kind === "asg";
}

export interface Found {
  readonly groups: readonly Resource[];
  readonly unresolved?: Unresolved;
}

export class References {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Code knows an application security group only from the rules that name it. */
  readonly applicationGroups = lazy((): Catalogue<Resource> => {
    const { mode, directory, subjects } = this.#context;
    if (mode === "scan") return directory.applicationGroups();
    const named = subjects.flatMap(({ firewall }) =>
      groupsNamedBy(firewall, "both").map(({ id = "", text }) => {
        const name = text.replace(/^asg:/i, "");
        const { scope, place } = firewall;
        return { id, name, kind: "application-security-group", scope, place, networks: [], tags: NO_TAGS };
      }),
    );
    return new Catalogue<Resource>(uniqueBy(named, ({ scope, id }) => `${scope} ${id.toLowerCase()}`));
  });

  readonly #findApplicationGroups = memoise((match: Match) => this.applicationGroups().find(match));

  readonly #findGroups = memoise((match: Match): Resource[] =>
    this.#context.directory.firewalls.find({
      ...match,
      kind: ["security-group", "network-security-group", "firewall"],
    }),
  );

  groups(party: Party, from: Resource): Found {
    const reference = party.reference as Reference;
    const isAsg = reference.kind === "asg";
    const { hits, ambiguous } = lookUp(isAsg ? this.#findApplicationGroups : this.#findGroups, reference, from);
    if (hits.length > 0 && !ambiguous) return { groups: hits };
    const candidates = ambiguous ? hits.map(({ id, name, scope }) => `${name} (${id}) in ${scope}`) : undefined;
    const reason = candidates
      ? `${listOf(candidates)} fit it equally well`
      : `no ${isAsg ? "application " : ""}security group that was read goes by it`;
    return { groups: [], unresolved: { reason, candidates, needsScan: !ambiguous } };
  }

  /** Any party that is not a group. */
  addresses(party: Party, from: Resource): Party {
    const viewpoint = { ...from, kind: "firewall", ingress: Policy.CLOSED, egress: Policy.CLOSED } as const;
    return new Resolver(this.#context.directory, viewpoint).resolve(party);
  }
}
