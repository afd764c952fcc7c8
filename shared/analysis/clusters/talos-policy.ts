// What a machine's rules let through to its own addresses. Talos always admits its own tunnels, pod-to-pod traffic
// and a trickle of ICMP; no rule can change those, so they are left out.

import type { DefaultAction, Placeholder, RuleDocument } from "../../baseline/model/talos.ts";
import { UNEXPANDED } from "../../baseline/model/talos.ts";
import { Policy } from "../../model/policy.ts";
import { addressParty, endpointsOf, type Party, type Rule } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { ALL_PORTS, EVERY_SERVICE, hasPorts, TCP, UDP } from "../../packets/service.ts";
import { InputError } from "../../util/errors.ts";

/** The order of Talos's rules means nothing, so none is shadowed by another. */
class UnorderedPolicy extends Policy {
  override shadowed(): Rule[] {
    return [];
  }
}

const DEFAULT_ACTION_NAME = "default action";

/** A rule that stands for whatever its placeholders turn out to be. */
function inDoubt(rule: Rule, doubts: readonly Placeholder[]): Rule {
  const reason = `it holds the unexpanded placeholder ${doubts.map(({ placeholder }) => placeholder).join(", ")}`;
  return { ...rule, optional: true, unresolved: { ...UNEXPANDED, reason } };
}

function allowsOf({ name, place, protocol, ports, sources = [] }: RuleDocument): Rule[] {
  if (!ports) throw new InputError("a NetworkRuleConfig needs `portSelector.ports`", place);
  if (protocol === undefined) throw new InputError("a NetworkRuleConfig needs `portSelector.protocol`", place);
  const allow = (selected: Ranges): Rule => ({
    direction: "ingress",
    action: "allow",
    services: (typeof protocol === "number" ? [protocol] : [TCP, UDP]).map((each) => ({
      protocol: each,
      ports: hasPorts(each) ? selected : ALL_PORTS,
    })),
    remote: sources,
    name,
    place,
  });
  const known = Ranges.union(ports.filter((each) => each instanceof Ranges));
  const doubts = ports.filter((each) => "placeholder" in each);
  if (typeof protocol !== "number")
    return [inDoubt(allow(doubts.length > 0 ? ALL_PORTS : known), [protocol, ...doubts])];
  return [
    ...(known.isEmpty() ? [] : [allow(known)]),
    ...(doubts.length > 0 ? [inDoubt(allow(ALL_PORTS), doubts)] : []),
  ];
}

/** Under `accept`, a rule drops everyone else on its ports. So two rules on one port admit only those whom both name. */
function dropOthers(rule: Rule): Rule {
  const others = ADDRESSES.subtract(endpointsOf(rule.remote));
  const doubt = Ranges.union(rule.remote.flatMap(({ possibly }) => possibly ?? []));
  const party: Party = {
    text: "everyone else",
    endpoints: others.subtract(doubt),
    possibly: doubt.isEmpty() ? undefined : others,
  };
  return { ...rule, action: "deny", remote: [party], builtin: true, unresolved: undefined };
}

function acceptAll(action: DefaultAction | undefined): Rule {
  return {
    direction: "ingress",
    action: "allow",
    services: [EVERY_SERVICE],
    remote: ["0.0.0.0/0", "::/0"].map(addressParty),
    name: DEFAULT_ACTION_NAME,
    builtin: !action,
    place: action?.place,
  };
}

export function isDefaultAccept({ services }: Rule): boolean {
  return services.includes(EVERY_SERVICE);
}

export function policyOf(documents: readonly RuleDocument[], action: DefaultAction | undefined): Policy {
  const allows = documents.flatMap(allowsOf);
  const ingress = action?.ingress ?? "accept";
  if (ingress === "block") return new UnorderedPolicy(allows);
  if (ingress === "accept") return new UnorderedPolicy([...allows.map(dropOthers), ...allows, acceptAll(action)]);
  return new UnorderedPolicy([...allows, inDoubt(acceptAll(action), [ingress])]);
}
