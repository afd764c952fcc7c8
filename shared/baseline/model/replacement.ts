// When Terraform replaces a live firewall or takes over a default one, so that its rules start from nothing.
import { inBothDirections } from "./apply.ts";
import type { DesiredFirewall } from "./baseline.ts";

/** A firewall that is created has its written rules and no others. `ignore_changes` holds only afterwards. */
export function asCreated(entry: DesiredFirewall): DesiredFirewall {
  return { ...entry, updates: inBothDirections("replace"), ignoresChanges: undefined, ignoredRules: undefined };
}

/** `earlier` is the same firewall in a state or the base, or undefined where that lacks it. */
export function isRecreated(entry: DesiredFirewall, earlier: DesiredFirewall | undefined): boolean {
  const isChanged = ([argument, value]: [string, string | undefined]): boolean =>
    value !== undefined && (earlier?.immutable?.[argument] ?? value) !== value;
  return earlier ? Object.entries(entry.immutable ?? {}).some(isChanged) : Boolean(entry.adoptsDefault);
}
