import type { Match } from "../../model/match.ts";
import type { DeclaredAddress, Party, Rule } from "../../model/rule.ts";
import { memoise } from "../../util/cache.ts";
import type { BaselinePart, DesiredFirewall } from "./baseline.ts";

/** Confines a firewall, and its references to what the same deployment declares: dev never means prod's gateway. */
function confiner(scope: readonly string[]): (entry: DesiredFirewall) => DesiredFirewall {
  // Rules share parties and lists of them, and what is shared stays so.
  const party: (written: Party) => Party = memoise((written: Party): Party => {
    const { reference, entries } = written;
    if (entries) return { ...written, entries: entries.map(party) };
    if (!reference?.within) return written;
    return { ...written, reference: { ...reference, within: [...reference.within, { scope }] } };
  });
  const addresses = memoise((all: readonly DeclaredAddress[]) =>
    all.map((each) => ({ ...each, party: party(each.party) })),
  );
  const rule = (written: Rule): Rule => ({
    ...written,
    remote: written.remote.map(party),
    local: written.local?.map(party),
    declaredAddresses: written.declaredAddresses && addresses(written.declaredAddresses),
  });
  const rules = ({ ingress, egress }: DesiredFirewall["rules"]): DesiredFirewall["rules"] => ({
    ingress: ingress?.map(rule),
    egress: egress?.map(rule),
  });
  return ({ within = [], rulesIn, ...entry }) => ({
    ...entry,
    within: [...within, { scope }],
    rules: rules(entry.rules),
    rulesIn: rulesIn && ((id) => rules(rulesIn(id))),
  });
}

/** Confines what an included baseline says of firewalls and Services to the scopes that it is deployed in. */
export function bind(part: BaselinePart, scopes: readonly string[]): BaselinePart {
  const confined = <T extends { readonly match: Match }>(item: T): T => ({
    ...item,
    match: { ...item.match, scope: item.match.scope ?? scopes },
  });
  return {
    ...part,
    written: part.written && { ...part.written, scopes: part.written.scopes ?? scopes },
    firewalls: part.firewalls?.map(confiner(scopes)),
    services: part.services?.map((service) => ({ ...service, scopes: service.scopes ?? scopes })),
    exceptions: part.exceptions?.map(confined),
    checks: part.checks?.map(confined),
  };
}
