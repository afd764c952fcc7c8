import { isPlaceholder } from "./known-values.ts";
import { annotation, BETA, type ServiceManifest } from "./manifest.ts";

/** The annotations, and their values, with which other providers are asked for a private balancer. */
const INTERNAL_WHEN: Readonly<Record<string, string>> = {
  [`${BETA}azure-load-balancer-internal`]: "true",
  [`${BETA}openstack-internal-load-balancer`]: "true",
  [`${BETA}oci-load-balancer-internal`]: "true",
  [`${BETA}alibaba-cloud-loadbalancer-address-type`]: "intranet",
  [`${BETA}do-loadbalancer-network`]: "internal",
  "oci-network-load-balancer.oraclecloud.com/internal": "true",
  "networking.gke.io/load-balancer-type": "internal",
  "cloud.google.com/load-balancer-type": "internal",
  "service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type": "private",
};

/** The AWS Load Balancer Controller and EKS Auto Mode build internal balancers unless told otherwise. */
function isInternalByDefault(manifest: ServiceManifest): boolean {
  const type = annotation(manifest, `${BETA}aws-load-balancer-type`);
  if (type === "external" || type === "nlb-ip") return true;
  const balancerClass = manifest.spec.loadBalancerClass ?? "";
  return /^(service\.k8s\.aws|eks\.amazonaws\.com)\/nlb$|^networking\.gke\.io\/.*internal$/.test(balancerClass);
}

/** A placeholder may be filled in either way, so it makes no balancer internal. */
export function isInternal(manifest: ServiceManifest): boolean {
  if (Object.entries(INTERNAL_WHEN).some(([key, value]) => annotation(manifest, key) === value)) return true;
  const scheme = annotation(manifest, `${BETA}aws-load-balancer-scheme`);
  if (scheme) return scheme === "internal";
  // The in-tree provider takes any value but "false", and `0.0.0.0/0` was long the documented one.
  const internal = annotation(manifest, `${BETA}aws-load-balancer-internal`);
  return internal ? internal !== "false" && !isPlaceholder(internal) : isInternalByDefault(manifest);
}

export function hasIpv6(manifest: ServiceManifest): boolean {
  const addressType = annotation(manifest, `${BETA}aws-load-balancer-ip-address-type`);
  return addressType === "dualstack" || [manifest.spec.ipFamilies].flat().includes("IPv6");
}
