import type { FirewallKind } from "../../model/firewall.ts";
import type { Match } from "../../model/match.ts";
import type { CheckId, Severity } from "../../model/report.ts";
import type { Tags } from "../../model/resource.ts";
import type { Direction, Party, Rule } from "../../model/rule.ts";
import type { ScopeSelection } from "../../model/scope-selection.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";
import type { Controller } from "./controller.ts";
import type { ExposureSettings } from "./exposure.ts";
import type { FixSettings } from "./fix.ts";
import type { Flow } from "./flow.ts";
import type { NotifySettings } from "./notify.ts";
import type { ProfileSetting } from "./profile.ts";
import type { ServicePromise } from "./service-allowlist.ts";
import type { Host } from "./talos.ts";

/** What a baseline says of a firewall, whichever format it was written in. */
export interface DesiredFirewall {
  /** Entries with one id in one source are one firewall when linted. */
  readonly id: string;
  readonly name: string;
  readonly kind: FirewallKind;
  readonly tags: Tags;
  /** The baseline path that it came from, which is its scope when linted. */
  readonly source: string;
  readonly place: Place;
  /** How to find it live. Tried in order; the first that finds anything decides. */
  readonly matches: readonly Match[];
  /** Code declares one resource, so several hits in one scope are an ambiguity and not a match for all. */
  readonly single?: boolean;
  /** It adds rules to a firewall that something else owns, whose other rules are then not drift. */
  readonly partial?: boolean;
  /** It comes from state, which may hold hand-added rules, so it gives way to code that declares the same firewall. */
  readonly recorded?: boolean;
  /** Where it is deployed. Its scope must fit the `scope`, `account` and `region` of each of these. */
  readonly within?: readonly Match[];
  /** Why its name cannot be known. If `matches` find nothing, it is then unresolved and not missing. */
  readonly unnamed?: string;
  /** A direction that is left out is not compared. */
  readonly rules: Partial<Readonly<Record<Direction, readonly Rule[]>>>;
  /** For code whose rules depend on the account or region: what they are in one scope. */
  readonly rulesIn?: (scope: string) => DesiredFirewall["rules"];
}

/** Something that may declare firewalls and could not be read, such as a module that is not downloaded. */
export interface Gap {
  readonly id: string;
  /** A whole clause that says what could not be read, and why. */
  readonly reason: string;
  /** Left out, it is to make the code readable. */
  readonly remedy?: string;
  readonly source: string;
  readonly place: Place;
}

export interface Exception {
  readonly checks: readonly CheckId[];
  readonly match: Match;
  readonly direction?: Direction;
  /** With none of these three, it accepts whole findings. */
  readonly services?: readonly Service[];
  readonly from?: readonly Party[];
  readonly to?: readonly Party[];
  readonly reason: string;
  /** The last day (UTC) on which it applies. */
  readonly expires?: string;
  readonly place: Place;
}

export interface CheckSetting {
  readonly check: CheckId;
  readonly match: Match;
  readonly severity: Severity | "off";
}

/** What one file or folder contributes. */
export interface BaselinePart {
  /** The `source` of its entries, where it names itself. */
  readonly source?: string;
  /** For driftwall's own YAML: the document, and the scopes that it is bound to. */
  readonly written?: { readonly value: unknown; readonly scopes?: readonly string[] };
  readonly firewalls?: readonly DesiredFirewall[];
  readonly gaps?: readonly Gap[];
  readonly exceptions?: readonly Exception[];
  readonly checks?: readonly CheckSetting[];
  readonly exposure?: Partial<ExposureSettings>;
  readonly scopes?: ScopeSettings;
  readonly networks?: readonly NetworkSetting[];
  readonly services?: readonly ServicePromise[];
  readonly controllers?: readonly Controller[];
  readonly flows?: readonly Flow[];
  readonly profiles?: readonly ProfileSetting[];
  readonly hosts?: readonly Host[];
  readonly notify?: NotifySettings;
  readonly fix?: FixSettings;
  readonly notices?: readonly string[];
}

/** The desired state, from all the baselines together. */
export interface Baseline {
  readonly sources: readonly string[];
  readonly firewalls: readonly DesiredFirewall[];
  readonly gaps: readonly Gap[];
  readonly exceptions: readonly Exception[];
  /** The first that matches a resource applies. */
  readonly checks: readonly CheckSetting[];
  readonly exposure: ExposureSettings;
  readonly scopes: ScopeSelection;
  readonly networks: readonly NetworkSetting[];
  readonly services: readonly ServicePromise[];
  readonly controllers: readonly Controller[];
  readonly flows: readonly Flow[];
  readonly profiles: readonly ProfileSetting[];
  readonly hosts: readonly Host[];
  readonly notify: NotifySettings | undefined;
  readonly fix: FixSettings | undefined;
  readonly notices: readonly string[];
}

export interface NetworkSetting {
  readonly match: Match;
  /** Internet traffic arrives through a transit gateway or an appliance, which passes all of it or an unknown part. */
  readonly ingress?: "open" | "filtered";
  /** All that is routed in, where the route tables cannot show it. */
  readonly routedIn?: Ranges;
  readonly place: Place;
}

/** What one baseline says. */
export interface ScopeSettings extends Omit<ScopeSelection, "excludes"> {
  readonly exclude: readonly string[];
}
