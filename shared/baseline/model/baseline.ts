import type { FirewallKind } from "../../model/firewall.ts";
import type { Match } from "../../model/match.ts";
import type { CheckId, Reach, Severity } from "../../model/report.ts";
import type { Tags } from "../../model/resource.ts";
import type { RootCause } from "../../model/root-cause.ts";
import type { Direction, Rule, RulePeer, Unresolved } from "../../model/rule.ts";
import type { ScopeSelection } from "../../model/scope-selection.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";
import type { Unsimulated, UpdateModes } from "./apply.ts";
import type { Attachment } from "./attachment.ts";
import type { Controller, ManagingService } from "./controller.ts";
import type { ExposureSettings } from "./exposure.ts";
import type { FixSettings } from "./fix.ts";
import type { Flow } from "./flow.ts";
import type { NotifySettings } from "./notify.ts";
import type { PartnerList } from "./partner.ts";
import type { ProfileSetting } from "./profile.ts";
import type { ServiceAllowlist } from "./service-allowlist.ts";
import type { TalosFile } from "./talos.ts";
import type { Environment, ValuesFile } from "./variant.ts";

/** A firewall as a baseline declares it, in any format. */
export interface DesiredFirewall {
  /** Entries with one id in one source are one firewall when linted. */
  readonly id: string;
  readonly name: string;
  readonly kind: FirewallKind;
  readonly tags: Tags;
  /** The baseline path that declares the firewall. `lint` uses the path as its scope. */
  readonly source: string;
  readonly place: Place;
  /** Selectors for the live firewall, tried in order until one finds anything. */
  readonly matches: readonly Match[];
  /** Code declares one resource, so several hits in one scope are an ambiguity and not a match for all. */
  readonly single?: boolean;
  /** It is the default network ACL of the VPC that `matches` select. */
  readonly isDefault?: boolean;
  /** The entry adds rules to a firewall that something else owns, whose other rules are then not drift. */
  readonly partial?: boolean;
  /** Read from Terraform state, which may hold hand-added rules, so code for the same firewall takes precedence. */
  readonly recorded?: boolean;
  /** Its state has supplied what it could. What is still unknown was never applied, and explains no live traffic. */
  readonly settled?: boolean;
  /** Where the firewall is deployed: its scope must fit the `scope`, `account` and `region` of each match. */
  readonly within?: readonly Match[];
  /** Why the name cannot be known. If `matches` find nothing, the firewall is then unresolved, not missing. */
  readonly unnamed?: Unresolved;
  /** A service that may have no allowlist to find, so that not finding one is no finding. */
  readonly optional?: boolean;
  /** A direction that is left out is not compared. */
  readonly rules: Partial<Readonly<Record<Direction, readonly Rule[]>>>;
  /** The rules that the last apply left, by the state that was read beside the source. */
  readonly lastApplied?: DesiredFirewall["rules"];
  /** The rules that a plan starts from. */
  readonly beforePlan?: DesiredFirewall["rules"];
  /** A plan creates it. */
  readonly isNew?: boolean;
  /** The known arguments whose change makes Terraform replace it. */
  readonly immutable?: Readonly<Record<string, string | undefined>>;
  /** It takes over a VPC's default group or ACL, and its first apply removes the rules that were there. */
  readonly adoptsDefault?: boolean;
  /** By its state, the next apply replaces it or takes it over. */
  readonly isRecreatedByState?: boolean;
  /** What an apply does to live rules that the code lacks. Left out, it replaces them. */
  readonly updates?: UpdateModes;
  /**
   * A service's public network access and default action, where an apply sets them without writing the whole list.
   * One that is unknown or under `ignore_changes` is left out.
   */
  readonly networkAccess?: { readonly isPublic?: boolean; readonly defaultAction?: Rule["action"] };
  /** The directions whose rules are under Terraform's `ignore_changes`. */
  readonly ignoresChanges?: readonly Direction[];
  /** Where the inline rules that it covers are written. It does not cover standalone ones. */
  readonly ignoredRules?: readonly Rule["place"][];
  /** The service to which code hands it, for the service to add rules. */
  readonly handedTo?: ManagingService;
  /** Taking it out of the code does not delete it. */
  readonly outlivesCode?: boolean;
  /** Taking one of its standalone rules out of the code does not delete that rule. */
  readonly rulesOutliveCode?: boolean;
  /** The rules in one scope, for code whose rules depend on the account or region. */
  readonly rulesIn?: (scope: string) => DesiredFirewall["rules"];
}

/** An argument of an unread module's call that admits the whole Internet, to judge by its name. */
export interface OpenArgument {
  /** With the keys that lead to the range. */
  readonly argument: string;
  /** The one port that is written beside the range. */
  readonly ports?: string;
  readonly place?: Place;
}

/** Something that may declare firewalls and could not be read, such as a module that is not downloaded. */
export interface UnreadSource {
  readonly id: string;
  /** A whole clause that says what could not be read, and why. */
  readonly reason: string;
  /** Defaults to advice on making the code readable. */
  readonly remedy?: string;
  /** Shared by the sources that are one finding. Left out, the source is its own cause. */
  readonly cause?: RootCause;
  /** Nothing suggests that it declares a firewall, so its finding is `low`. */
  readonly harmless?: boolean;
  /** It is left out on purpose, as an example is. That is `low` unless no firewall at all was read. */
  readonly skipped?: boolean;
  /** For code with rules that stand apart from their firewall: its words, in lower case, one of which may name that. */
  readonly mayAddTo?: ReadonlySet<string>;
  readonly open?: readonly OpenArgument[];
  readonly source: string;
  readonly place: Place;
}

export interface Exception {
  readonly checks: readonly CheckId[];
  readonly match: Match;
  readonly direction?: Direction;
  /** Without `services`, `from` and `to`, the exception accepts whole findings. */
  readonly services?: readonly Service[];
  readonly from?: readonly RulePeer[];
  readonly to?: readonly RulePeer[];
  /** The exception holds only for traffic whose reach is no worse. */
  readonly reach?: Reach;
  readonly reason: string;
  /** Who accepted it. */
  readonly by?: string;
  /** The last day (UTC) on which the exception applies. */
  readonly expires?: string;
  readonly place: Place;
}

export interface CheckSetting {
  readonly check: CheckId;
  readonly match: Match;
  readonly severity: Severity | "off";
}

/** The lists to which each part of a baseline adds its entries. */
interface BaselineLists {
  readonly firewalls: readonly DesiredFirewall[];
  readonly unreadSources: readonly UnreadSource[];
  /** The entries that a state or a plan has, and the code no longer does. */
  readonly dropped: readonly DesiredFirewall[];
  readonly attachments: readonly Attachment[];
  /** What else an apply may change in the network. */
  readonly unsimulated: readonly Unsimulated[];
  readonly exceptions: readonly Exception[];
  /** The first that matches a resource applies. */
  readonly checks: readonly CheckSetting[];
  readonly networks: readonly NetworkSetting[];
  /** The sets under `addresses`. The `text` of each is its name. */
  readonly addressSets: readonly RulePeer[];
  readonly services: readonly ServiceAllowlist[];
  readonly controllers: readonly Controller[];
  readonly flows: readonly Flow[];
  readonly partners: readonly PartnerList[];
  readonly profiles: readonly ProfileSetting[];
  readonly hosts: readonly TalosFile[];
  readonly valuesFiles: readonly ValuesFile[];
  readonly environments: readonly Environment[];
  /** The sources that are examples, tests or modules that nothing calls. Only `lint` reads them. */
  readonly libraries: readonly string[];
  readonly notices: readonly string[];
}

/** One file's or folder's contribution to the baseline. */
export interface BaselinePart extends Partial<BaselineLists> {
  /** The `source` of the part's entries, if the document names itself. */
  readonly source?: string;
  /** For driftwall's own YAML: the document, and the scopes that it is bound to. */
  readonly written?: { readonly value: unknown; readonly scopes?: readonly string[] };
  readonly exposure?: Partial<ExposureSettings>;
  readonly scopes?: ScopeSettings;
  readonly notify?: NotifySettings;
  readonly fix?: FixSettings;
}

/** The desired state, from all the baselines together. */
export interface Baseline extends BaselineLists {
  readonly sources: readonly string[];
  readonly exposure: ExposureSettings;
  readonly scopes: ScopeSelection;
  readonly notify: NotifySettings | undefined;
  readonly fix: FixSettings | undefined;
}

export interface NetworkSetting {
  readonly match: Match;
  /** Internet traffic arrives through a transit gateway or an appliance, which passes all of it or an unknown part. */
  readonly ingress?: "open" | "filtered";
  /** Every range routed into the network, for when the route tables cannot show them. */
  readonly routedIn?: Ranges;
  readonly place: Place;
}

/** One baseline's `scopes` section. */
export interface ScopeSettings extends Omit<ScopeSelection, "excludes"> {
  readonly exclude: readonly string[];
}
