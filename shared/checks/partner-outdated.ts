import type { AddressBook } from "../analysis/addresses/address-book.ts";
import { sameFamily } from "../analysis/addresses/ledger.ts";
import { partnerCause, type ResolvedPartner, resolvedPartners } from "../analysis/addresses/partners.ts";
import type { CheckContext } from "../analysis/context.ts";
import { gatewayUncertainty, isKnownFromLedger } from "../analysis/peer-values.ts";
import type { NatGateway } from "../model/estate.ts";
import { activeAddresses, describeGateway, gatewayAddresses, reportedGateway } from "../model/gateway.ts";
import { endpointsOf } from "../model/rule.ts";
import { canonicalCidr, cidr, cidrs, withoutHostLength } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present, unique, uniqueBy } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { dayOf } from "../util/time.ts";
import { listOf } from "../util/words.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";
import { describeUnresolved } from "./unresolved/wording.ts";

export const partnerOutdated: Check = {
  id: "partner-outdated",
  summary: "Your gateway's addresses differ from those that you gave to a partner.",
  grading: "medium, or high if the list holds an address that is not known to be yours",
  lints: false,
  run: (context) => resolvedPartners(context).flatMap((partner) => checkPartner(partner, context.addresses)),
};

interface Update {
  readonly add: readonly string[];
  readonly remove: readonly string[];
}

function gatewaysOf({ gateways }: ResolvedPartner): NatGateway[] {
  return uniqueBy(
    gateways.flatMap((peer) => peer.gateways ?? []),
    ({ id }) => id,
  );
}

/** A partner that was given only IPv4 addresses needs no IPv6 ones. */
function lacks({ given }: ResolvedPartner, address: string): boolean {
  const isNeeded = given.length === 0 || given.some(({ text }) => sameFamily(address, text));
  return isNeeded && !endpointsOf(given).covers(cidr(address));
}

/** A block that holds a gateway's address stays. */
function findUpdate(partner: ResolvedPartner, book: AddressBook): Update {
  const given = unique(partner.given.map(({ text }) => canonicalCidr(text)));
  const isWhole = partner.gateways.every(({ unresolved }) => !unresolved);
  const own = Ranges.union(gatewaysOf(partner).map(gatewayAddresses));
  // While a gateway is not known, only the ledger can show that an address is not its.
  const remove = given.filter((each) => !own.overlaps(cidr(each)) && (isWhole || book.historyOf(cidr(each))));
  const read = gatewaysOf(partner).filter(({ rememberedFrom }) => !rememberedFrom);
  const successors = isWhole ? [] : remove.flatMap((each) => book.historyOf(cidr(each))?.successors ?? []);
  const add = unique([...read.flatMap(activeAddresses), ...successors]).filter((each) => lacks(partner, each));
  return { add, remove };
}

function checkPartner(partner: ResolvedPartner, book: AddressBook): Candidate[] {
  const { add, remove } = findUpdate(partner, book);
  const describe = (left: PacketSet): FindingDetails => {
    const isLeft = (address: string): boolean => left.values("source").overlaps(cidr(address));
    return describeUpdate(partner, { add: add.filter(isLeft), remove: remove.filter(isLeft) }, book);
  };
  const traffic = PacketSet.of({ source: cidrs([...add, ...remove]) });
  return [{ about: partner.resource, direction: "ingress", cause: partnerCause(partner), traffic, describe }];
}

function describeExtra(address: string, book: AddressBook): { note: string; isOurs: boolean } {
  const [ranges, shown] = [cidr(address), withoutHostLength(address)];
  const history = book.historyOf(ranges);
  const other = book.isCurrent(ranges) && book.gateways.find((each) => gatewayAddresses(each).overlaps(ranges));
  if (other) {
    const note = `${shown} is an address of ${describeGateway(other)}. If that needs access too, add it to \`gateway\` instead.`;
    return { note, isOurs: true };
  }
  const isOurs = history ? history.custody === "held" : book.holds(ranges);
  const origin = history?.goneAt
    ? `${describeGateway(history.gateway)} gave up ${shown} by ${dayOf(history.goneAt)}.`
    : `No gateway that was read sends from ${shown}.`;
  const risk = isOurs ? "It is still ours." : "It is not known to be ours, and the partner lets in whoever holds it.";
  return { note: `${origin} ${risk}`, isOurs };
}

function describeUpdate(partner: ResolvedPartner, update: Update, book: AddressBook): FindingDetails {
  const { name, contact, place } = partner;
  const [add, remove] = [update.add.map(withoutHostLength), update.remove.map(withoutHostLength)];
  const extras = remove.map((address) => describeExtra(address, book));
  const history = present(remove.map((address) => book.historyOf(cidr(address))))[0];
  const [gateway] = gatewaysOf(partner);
  const doubts = present(gatewaysOf(partner).map(gatewayUncertainty));
  // The remedy is sent on as it stands, so it leaves no address out.
  const join = (adding: string, removing: string, limit: number): string =>
    present([
      add.length > 0 ? `${adding} ${listOf(add, limit)}` : undefined,
      remove.length > 0 ? `${removing} ${listOf(remove, limit)}` : undefined,
    ]).join(", and ");
  return {
    severity: extras.every(({ isOurs }) => isOurs) ? "medium" : "high",
    summary: `The allowlist of ${name} ${join("lacks", "still has", 4)}`,
    notes: [
      ...(add.length > 0 ? [`Traffic from ${listOf(add, 4, "or")} is locked out there.`] : []),
      ...extras.map(({ note }) => note),
      ...doubts.map((doubt) => `Confirm the addresses first: ${doubt}.`),
    ],
    remedy: `Tell ${contact}: ${join("add", "remove", Infinity)}. Once they have, record it at ${formatPlace(place)}.`,
    sources: add,
    history,
    gateway: gateway && reportedGateway(gateway, gateway.scope),
    partner: { name, contact, add, remove },
    rules: [],
  };
}

/** A gateway that only the ledger remembers is good enough while the list agrees with it, or will once it is updated. */
function agreesWithLedger(partner: ResolvedPartner, gateways: readonly NatGateway[], book: AddressBook): boolean {
  if (!isKnownFromLedger(gateways)) return false;
  const { add } = findUpdate(partner, book);
  return gateways.flatMap(activeAddresses).every((each) => add.includes(each) || !lacks(partner, each));
}

/** The `reference-unresolved` candidates for gateways that match nothing, or whose addresses are not known. */
export function fromPartners(context: CheckContext): Candidate[] {
  if (context.mode !== "scan") return [];
  return resolvedPartners(context).flatMap((partner) =>
    uniqueBy(partner.gateways, ({ text }) => text).flatMap(({ text, unresolved, gateways = [] }): Candidate[] => {
      if (!unresolved || agreesWithLedger(partner, gateways, context.addresses)) return [];
      const describe = (): FindingDetails => ({
        ...describeUnresolved(text, unresolved, "Correct the partner's `gateway`, or let the scan read what it names."),
        severity: "medium",
        notes: [`The allowlist of ${partner.name} cannot be checked in full until the gateway is known.`],
        rules: [],
      });
      return [
        { about: partner.resource, direction: "ingress", cause: `${text} of ${partnerCause(partner)}`, describe },
      ];
    }),
  );
}
