// A controller undoes an edit to its rule, so the remedy is at whatever it reads the rule from.

import type { Ownership } from "../../analysis/controllers/management.ts";
import type { Subject } from "../../analysis/subjects.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import type { Tags } from "../../model/resource.ts";
import { unique } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import { capitalise, listOf } from "../../util/words.ts";

const SERVICE_TAGS = [
  "service.k8s.aws/stack",
  "service.eks.amazonaws.com/stack",
  "kubernetes.io/service-name",
  "k8s-azure-service",
];
const INGRESS_TAGS = ["ingress.k8s.aws/stack", "ingress.eks.amazonaws.com/stack"];

/** On Azure, Services that share a public IP are listed with commas between. */
function namesIn(all: readonly Tags[], keys: readonly string[]): string[] {
  return unique(all.flatMap((tags) => keys.flatMap((key) => tags.get(key)?.split(",") ?? []))).filter(Boolean);
}

function settingsBehind(owners: readonly Ownership[], { firewall }: Subject, { services }: Baseline): string {
  const tags = [firewall.tags, ...owners.flatMap(({ served }) => served?.tags ?? [])];
  const located = namesIn(tags, SERVICE_TAGS).map((id) => {
    const place = services.find((service) => service.id === id)?.place;
    return place ? `${id} (${formatPlace(place)})` : id;
  });
  const ingresses = namesIn(tags, INGRESS_TAGS);
  const settings = [
    ...(located.length > 0 ? [`loadBalancerSourceRanges of the Service ${listOf(located)}`] : []),
    ...(ingresses.length > 0 ? [`the inbound-cidrs annotation of the Ingress ${listOf(ingresses)}`] : []),
  ];
  return settings.join(" and ") || "loadBalancerSourceRanges of the Kubernetes Service that it serves";
}

/** Says where to change some managed rules. `change` words it, given the settings that they come from. */
export function managedRemedy(
  owners: readonly Ownership[],
  subject: Subject,
  baseline: Baseline,
  change: (settings: string) => string,
): string {
  const names = unique(owners.map(({ controller }) => controller.name));
  const ofServices = owners.filter(({ controller }) => !controller.remedy);
  const advice = [
    ...(ofServices.length > 0 ? [change(settingsBehind(ofServices, subject, baseline))] : []),
    ...unique(owners.flatMap(({ controller }) => controller.remedy ?? [])),
  ];
  return `${advice.join(" ")} ${capitalise(listOf(names))} may undo an edit to the firewall itself.`;
}

/** `lint` judges a Service as a firewall, but it has no rule to remove. */
export function lintedServiceRemedy({ firewall }: Subject, { services }: Baseline): string | undefined {
  if (firewall.kind !== "firewall" || !services.some(({ place }) => place === firewall.place)) return undefined;
  return `Set loadBalancerSourceRanges of the Service ${firewall.id} to the addresses that need access, or make its load balancer internal.`;
}
