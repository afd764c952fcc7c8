import { natDuties } from "../../analysis/addresses/nat-duties.ts";
import type { Context } from "../../analysis/context.ts";
import { activeAddresses } from "../../analysis/resolve.ts";
import type { Subject } from "../../analysis/subjects.ts";
import type { Judgement } from "../../checks/run.ts";

import type { NatGateway } from "../../model/estate.ts";
import { shareNetwork } from "../../model/resource.ts";
import { literalsOf, type Party, trafficOf } from "../../model/rule.ts";
import { cidr, cidrs } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { uniqueBy } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { type Mention, mentionsIn } from "../code.ts";
import type { Reason, Swap, Wish } from "../wish.ts";
import { boundsOf, isOpen, replacements, unnamed, whyNothingToEdit, whyShared } from "./swaps.ts";

function holdersOf(sources: readonly string[], { addresses }: Context): NatGateway[] {
  const wanted = cidrs(sources);
  return addresses.gateways.filter((gateway) => cidrs(activeAddresses(gateway)).overlaps(wanted));
}

export function replaceStale(judgement: Judgement, subject: Subject, context: Context): Wish | Reason {
  const { history } = judgement.verdict;
  if (!history) return "the address's history is not known";
  const { address, custody, gateway } = history;
  const successors = history.successors.filter((each) => each.includes(":") === address.includes(":"));
  const old = cidr(address);
  const all = mentionsIn(subject, judgement.lead.direction, context.baseline);
  const wrong = all.filter(
    ({ rule, party }) =>
      party.place &&
      !party.reference &&
      old.covers(party.endpoints) &&
      trafficOf(rule, party.endpoints).overlaps(judgement.traffic),
  );
  if (wrong.length === 0) return whyNothingToEdit(subject);
  if (custody === "held" && successors.length === 0)
    return `${address} is still ours and no gateway took over, so something else may now send from it`;
  const shared = whyShared(wrong, judgement.traffic, (traffic) => traffic);
  if (shared) return shared;
  const nat = { gateways: holdersOf(successors, context) };
  const swaps = replacements(subject, wrong, (at) => unnamed(successors, at, all, subject), { nat, everywhere: true });
  return {
    judgement,
    cause: `nat-stale ${address}`,
    title: `${successors.length > 0 ? "Replace" : "Remove"} ${address}, an old address of NAT gateway ${gateway.name}`,
    ...boundsOf(swaps, judgement, successors),
    exchange: { old, current: cidrs(successors) },
    limits: [
      ...(custody === "held" ? [`${address} is still ours. Anything else that now sends from it loses access.`] : []),
      ...(successors.length === 0 ? [`No gateway took the place of ${gateway.name}, so no address is added.`] : []),
      "Whatever else reads the edited value, other than a firewall, gets the new one too.",
      "A value that is passed when deploying, such as a stack's parameter, overrides an edited default.",
    ],
  };
}

/** Whether a rule or a required flow says that this gateway is meant to get in. */
function isDeclared(gateway: NatGateway, { traffic, lead }: Judgement, subject: Subject, context: Context): boolean {
  const names = ({ gateways }: Party): boolean => gateways?.some(({ id }) => id === gateway.id) ?? false;
  const { resolver } = subject.setting;
  const byRule = natDuties(subject, lead.direction).some(
    ({ rule, party }) => names(party) && trafficOf(rule).overlaps(traffic),
  );
  return (
    byRule ||
    context.baseline.flows.some(({ kind, from, to, services }) => {
      const ends = (parties: readonly Party[]): Party[] => literalsOf(parties.map((party) => resolver.resolve(party)));
      const asRule = { direction: "ingress", action: "allow", services, remote: ends(from) } as const;
      const isHere = ({ id, reference }: Party): boolean => reference?.kind !== "group" || id === subject.firewall.id;
      return (
        kind === "require" && asRule.remote.some(names) && ends(to).some(isHere) && trafficOf(asRule).overlaps(traffic)
      );
    })
  );
}

export function addMissing(judgement: Judgement, subject: Subject, context: Context): Wish | Reason {
  const { sources = [] } = judgement.verdict;
  const [gateway] = holdersOf(sources, context);
  if (!gateway) return "no gateway is known to hold the address";
  const all = mentionsIn(subject, judgement.lead.direction, context.baseline);
  const listsOf = (gateways: readonly NatGateway[]): Mention[] => {
    const named = cidrs(gateways.flatMap(activeAddresses));
    return all.filter(
      (at) =>
        at.party.place &&
        !at.party.endpoints.isEmpty() &&
        named.covers(at.party.endpoints) &&
        trafficOf(at.rule, cidrs(sources)).overlaps(judgement.traffic) &&
        unnamed(sources, at, all, subject).length > 0,
    );
  };
  const nearby = listsOf(context.addresses.gateways.filter((each) => each === gateway || shareNetwork(each, gateway)));
  if (nearby.length === 0) return whyNothingToEdit(subject);
  const lists = isDeclared(gateway, judgement, subject, context) ? nearby : listsOf([gateway]);
  if (lists.length === 0)
    return `nothing declares this allowlist for NAT gateway ${gateway.name}: a \`nat:\` rule or a required flow from it would`;
  const swaps = uniqueBy(lists, ({ rule }) => rule).map(
    ({ source, rule, party }): Swap => ({
      kind: "swap",
      subject,
      source,
      rule,
      party,
      sources,
      keeps: true,
      nat: { gateways: [gateway] },
    }),
  );
  const bounds = boundsOf(swaps, judgement, sources);
  return {
    judgement,
    cause: `nat-missing ${sources.join()}`,
    title: `Admit ${listOf(sources)}, an address of NAT gateway ${gateway.name}`,
    ...bounds,
    // Neither more ports than the finding names, nor those that an exception keeps shut.
    gains: bounds.gains.intersect(judgement.traffic),
    limits: ["Quotas, such as those on the rules of a group or the entries of a prefix list, were not checked."],
  };
}

export function scopeToGateway(judgement: Judgement, subject: Subject, context: Context): Wish | Reason {
  const { traffic, verdict, lead } = judgement;
  const { breadth, firewall } = subject;
  const broad = mentionsIn(subject, "ingress", context.baseline).filter(
    ({ rule, party }) => isOpen(party, subject) && trafficOf(rule, party.endpoints).overlaps(traffic),
  );
  // Another rule on the same port, such as an API's own allowlist, is not the gateway's.
  const duties = natDuties(subject, "ingress").filter(({ party }) => party.text === lead.cause);
  const wrong = broad.filter(({ rule }) => duties.some((duty) => duty.rule.name === rule.name));
  if (wrong.length === 0) return whyNothingToEdit(subject);
  const shared = whyShared(wrong, traffic, (all) => breadth.broadPart(all));
  if (shared) return shared;
  const sources = verdict.sources?.length ? verdict.sources : undefined;
  if (!sources && context.mode === "scan") return "the gateway's address is not known, so the edit cannot be proven";
  const nat = { gateways: holdersOf(sources ?? [], context), text: lead.cause };
  const swaps = replacements(subject, wrong, () => sources, { nat });
  const bounds = boundsOf(swaps, judgement, sources);
  return {
    judgement,
    cause: `nat-unscoped ${firewall.name} ${lead.cause} ${firewall.scope}`,
    title: `Admit only the NAT gateway on its rules in ${firewall.name}`,
    ...bounds,
    // Unread, the gateway may have any address.
    gains: sources ? bounds.gains : PacketSet.union(wrong.map(({ rule, party }) => trafficOf(rule, party.endpoints))),
    limits: [
      "Other clients that got in through these rules lose access unless another rule admits them.",
      ...(sources
        ? []
        : ["No cloud was read: check that the gateway that is referred to is the one these clients use."]),
    ],
  };
}
