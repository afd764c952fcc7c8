import type { RulePeer, Unresolved } from "../../model/rule.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { Place } from "../../util/errors.ts";

/** The firewall rules and settings in one Talos machine config or patch. */
export interface TalosFile {
  readonly file: string;
  /** The baseline path that it came from. */
  readonly source: string;
  /** Identifies the variables that filled in the file's placeholders. Only compared for equality. */
  readonly variablesKey?: string;
  /** A whole machine config, and not a patch. */
  readonly isConfig: boolean;
  readonly settings: readonly TalosSettings[];
  readonly defaultAction: DefaultAction | undefined;
  readonly rules: readonly RuleDocument[];
}

export interface ClusterRanges {
  readonly pods?: Ranges;
  readonly services?: Ranges;
}

/** The settings in one document. */
export interface TalosSettings {
  readonly role?: "control-plane" | "worker";
  readonly hostname?: string;
  /** From `cluster.network`. */
  readonly ranges?: ClusterRanges;
  /** From a `KubeNetworkConfig`, which wins. */
  readonly kubeRanges?: ClusterRanges;
  /** The networks of the machine's interfaces. */
  readonly links?: readonly Ranges[];
  /** Where kubelet picks the node's address from. */
  readonly nodeSubnets?: Ranges;
  /** Where etcd picks its address from. */
  readonly etcdSubnets?: Ranges;
  /** The address of the cluster's API, if it is given as one. */
  readonly endpoint?: Ranges;
  readonly sideroLink?: boolean;
  readonly kubeSpan?: boolean;
  /** Whether Talos deploys Flannel over VXLAN. */
  readonly flannel?: boolean;
}

/** The text that a template has yet to replace. */
export interface Placeholder {
  readonly placeholder: string;
}

export interface DefaultAction {
  readonly ingress: "accept" | "block" | Placeholder;
  readonly place: Place;
}

/** A `NetworkRuleConfig`. A patch gives only the fields that it replaces. */
export interface RuleDocument {
  readonly name: string;
  readonly place: Place;
  readonly deleted: boolean;
  readonly protocol?: number | Placeholder;
  readonly ports?: readonly (Ranges | Placeholder)[];
  readonly sources?: readonly RulePeer[];
}

export const UNEXPANDED: Unresolved = { reason: "it is a placeholder that was not expanded" };
