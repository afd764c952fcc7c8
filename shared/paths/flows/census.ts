// Who is behind each firewall. Interfaces that fare alike are counted once, as a crowd.
import type { CheckedResource, Context } from "../../analysis/context.ts";
import type { Subject } from "../../analysis/subjects.ts";
import type { Scope } from "../../model/estate.ts";
import { asResource } from "../../model/estate.ts";
import { type Firewall, groupsNamedBy, isGroup } from "../../model/firewall.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { Resource } from "../../model/resource.ts";
import type { Party } from "../../model/rule.ts";
import { membersOf } from "../../packets/peers.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { append, groupBy, unique } from "../../util/collections.ts";
import type { Crowd } from "./crowds.ts";
import { crowdsOf, phantomIn } from "./crowds.ts";
import { type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import { type Site, siteKey } from "./sites.ts";
import type { Member } from "./trial.ts";

export function partyFor({ id, name, kind }: Resource): Party {
  return { id, text: `${kind === "application-security-group" ? "asg" : "group"}:${name}`, endpoints: membersOf(id) };
}

export class Census {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  readonly #groups = lazy(() =>
    this.#context.subjects.filter(({ firewall }) => isGroup(firewall) || firewall.kind === "firewall"),
  );
  readonly #subjects = lazy(() => new Map(this.#context.subjects.map((subject) => [keyOf(subject.firewall), subject])));
  readonly #firewalls = lazy(() => new Map(this.#context.subjects.map(({ firewall }) => [firewall.id, firewall])));
  readonly #scopes = lazy(() => new Map(this.#context.scopes.map((scope) => [scope.id, scope])));

  readonly #crowds = lazy(() =>
    this.#context.scopes.flatMap((scope) => this.crowdsOf(scope, scope.topology.interfaces)),
  );
  readonly #crowdsBySite = lazy(() => groupBy(this.#crowds(), ({ hosts }) => siteKey(hosts.site)));
  readonly #groupsBySite = lazy(() => groupBy(this.#groups(), (subject) => siteKey(siteOf(subject))));

  readonly #crowdsByGroup = lazy(() => {
    const index = new Map<string, Crowd[]>();
    for (const crowd of this.#crowds()) for (const id of crowd.groups) append(index, id, crowd);
    return index;
  });

  readonly #guardsByGroup = lazy(() => {
    const index = new Map<string, Subject[]>();
    for (const subject of this.#groups().filter(({ firewall }) => firewall.kind !== "security-group")) {
      const ids = unique(groupsNamedBy(subject.firewall, "near").map(({ id = "" }) => id));
      for (const id of ids) append(index, keyOf({ scope: subject.firewall.scope, id }), subject);
    }
    return index;
  });

  readonly sites = lazy((): Site[] => {
    const all = [...this.#groups().map(siteOf), ...this.#crowds().map(({ hosts }) => hosts.site)];
    return [...groupBy(all, siteKey).values()].map((same) => same[0] as Site);
  });

  crowdsOf(scope: Scope, interfaces: readonly NetworkInterface[]): Crowd[] {
    return crowdsOf(scope, interfaces, (id) => this.#firewalls().get(id));
  }

  crowdsAt(site: Site): readonly Crowd[] {
    return this.#crowdsBySite().get(siteKey(site)) ?? [];
  }

  groupsAt(site: Site): Firewall[] {
    return (this.#groupsBySite().get(siteKey(site)) ?? []).map(({ firewall }) => firewall);
  }

  /** What a finding about a crowd is about, where the flow names no group: the firewall with most to say. */
  aboutCrowd({ hosts }: Crowd): CheckedResource {
    const firewalls = hosts.layers[0]?.firewalls ?? [];
    const [main] = firewalls.toSorted((a, b) => b.ingress.rules.length - a.ingress.rules.length);
    return (
      (main && this.#subjects().get(keyOf(main))) ??
      asResource(hosts.interfaces[0] as NetworkInterface, hosts.site.scope)
    );
  }

  /** The members of a security group or an application security group, or the hosts behind an NSG. */
  readonly membersOf = memoise((group: Resource): Member => {
    const subject = this.#subjects().get(keyOf(group));
    const crowds = this.#crowdsByGroup().get(group.id) ?? [];
    const attached = crowds.filter(({ hosts }) => hosts.interfaces[0]?.attached);
    const known = (attached.length > 0 ? attached : crowds).map(({ hosts }) => hosts);
    const party = partyFor(group);
    const hosts = known.length > 0 ? known : this.#phantomsOf(group, subject);
    return { about: subject ?? group, hosts: hosts.map((each) => ({ ...each, party })) };
  });

  /** With no member to go by, a group is judged by a host that has it and nothing else. */
  #phantomsOf(group: Resource, own: Subject | undefined): Hosts[] {
    const guards = own ? [own] : (this.#guardsByGroup().get(keyOf(group)) ?? []);
    const behind = guards.map((guard) =>
      phantomIn(siteOf(guard), membersOf(group.id), [{ firewalls: [guard.firewall] }]),
    );
    const scope = this.#scopes().get(group.scope);
    if (behind.length > 0 || !scope) return behind;
    return [phantomIn({ scope, network: undefined }, membersOf(group.id), [UNKNOWN_LAYER])];
  }
}

function keyOf({ scope, id }: Pick<Resource, "scope" | "id">): string {
  return `${scope} ${id}`;
}

function siteOf({ scope, firewall }: Subject): Site {
  return { scope, network: firewall.networks[0]?.id };
}
