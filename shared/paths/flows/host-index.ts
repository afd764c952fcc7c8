// The hosts behind each firewall. Interfaces that rules treat alike are counted once, as a class.
import type { CheckContext, CheckedResource } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import { asResource, type Scope } from "../../model/estate.ts";
import { type Firewall, groupsNamedBy, isGroup } from "../../model/firewall.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { Resource } from "../../model/resource.ts";
import type { RulePeer } from "../../model/rule.ts";
import { membersOf } from "../../packets/named-peers.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { byId, groupAlike, groupBy, groupByEach, unique } from "../../util/collections.ts";
import { type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import { classifyInterfaces, type InterfaceClass, placeholderHost } from "./interface-classes.ts";
import type { FlowMember } from "./resolved-flow.ts";
import { type NetworkSite, siteKey } from "./sites.ts";

export function toGroupPeer({ id, name, kind }: Resource): RulePeer {
  return { id, text: `${kind === "application-security-group" ? "asg" : "group"}:${name}`, endpoints: membersOf(id) };
}

export class HostIndex {
  readonly #context: CheckContext;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  readonly #groups = lazy(() =>
    this.#context.firewallContexts.filter(({ firewall }) => isGroup(firewall) || firewall.kind === "firewall"),
  );
  readonly #firewallContexts = lazy(
    () => new Map(this.#context.firewallContexts.map((fw) => [keyOf(fw.firewall), fw])),
  );
  readonly #firewalls = lazy(() => byId(this.#context.firewallContexts.map(({ firewall }) => firewall)));
  readonly #scopes = lazy(() => byId(this.#context.scopes));

  readonly #classes = lazy(() =>
    this.#context.scopes.flatMap((scope) => this.classify(scope, scope.topology.interfaces)),
  );
  readonly #classesBySite = lazy(() => groupBy(this.#classes(), ({ hosts }) => siteKey(hosts.site)));
  readonly #groupsBySite = lazy(() => groupBy(this.#groups(), (fw) => siteKey(siteOf(fw))));

  readonly #classesByGroup = lazy(() => groupByEach(this.#classes(), ({ groups }) => groups));

  readonly #guardsByGroup = lazy(() => {
    const guards = this.#groups().filter(({ firewall }) => firewall.kind !== "security-group");
    return groupByEach(guards, ({ firewall }) =>
      unique(groupsNamedBy(firewall, "near").map(({ id = "" }) => keyOf({ scope: firewall.scope, id }))),
    );
  });

  readonly sites = lazy((): NetworkSite[] => {
    const all = [...this.#groups().map(siteOf), ...this.#classes().map(({ hosts }) => hosts.site)];
    return groupAlike(all, siteKey).map(([first]) => first);
  });

  classify(scope: Scope, interfaces: readonly NetworkInterface[]): InterfaceClass[] {
    return classifyInterfaces(scope, interfaces, (id) => this.#firewalls().get(id));
  }

  classesAt(site: NetworkSite): readonly InterfaceClass[] {
    return this.#classesBySite().get(siteKey(site)) ?? [];
  }

  groupsAt(site: NetworkSite): Firewall[] {
    return (this.#groupsBySite().get(siteKey(site)) ?? []).map(({ firewall }) => firewall);
  }

  /** The resource of a finding about a class, where the flow names no group: the firewall with the most rules. */
  aboutClass({ hosts }: InterfaceClass): CheckedResource {
    const firewalls = hosts.layers[0]?.firewalls ?? [];
    const [main] = firewalls.toSorted((a, b) => b.ingress.rules.length - a.ingress.rules.length);
    return (
      (main && this.#firewallContexts().get(keyOf(main))) ??
      asResource(hosts.interfaces[0] as NetworkInterface, hosts.site.scope)
    );
  }

  /** The members of a security group or an application security group, or the hosts behind an NSG. */
  readonly membersOf = memoise((group: Resource): FlowMember => {
    const fw = this.#firewallContexts().get(keyOf(group));
    const classes = this.#classesByGroup().get(group.id) ?? [];
    const attached = classes.filter(({ hosts }) => hosts.interfaces[0]?.attached);
    const known = (attached.length > 0 ? attached : classes).map(({ hosts }) => hosts);
    const peer = toGroupPeer(group);
    const hosts = known.length > 0 ? known : this.#placeholders(group, fw);
    return { about: fw ?? group, hosts: hosts.map((each) => ({ ...each, peer })) };
  });

  /** With no known member, a group is checked with a placeholder host that has it and nothing else. */
  #placeholders(group: Resource, own: FirewallContext | undefined): Hosts[] {
    const guards = own ? [own] : (this.#guardsByGroup().get(keyOf(group)) ?? []);
    const behind = guards.map((guard) =>
      placeholderHost(siteOf(guard), membersOf(group.id), [{ firewalls: [guard.firewall] }]),
    );
    const scope = this.#scopes().get(group.scope);
    if (behind.length > 0 || !scope) return behind;
    return [placeholderHost({ scope, network: undefined }, membersOf(group.id), [UNKNOWN_LAYER])];
  }
}

function keyOf({ scope, id }: Pick<Resource, "scope" | "id">): string {
  return `${scope} ${id}`;
}

function siteOf({ scope, firewall }: FirewallContext): NetworkSite {
  return { scope, network: firewall.networks[0]?.id };
}
