// The fields of a Service that take one of a few values. A misspelt `type` would hide a public balancer.
import * as z from "zod";
import { type Document, parsedBy, scalarText, validate } from "../../../input/document.ts";
import { isRecord } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import { truncate } from "../../../util/words.ts";
import { BETA } from "./manifest.ts";

/** To YAML, a template's unquoted `{{ name }}` is a mapping. */
export function isPlaceholder(value: unknown): boolean {
  return isRecord(value) || (typeof value === "string" && /\$[\w{(]|\{\{|^<.*>$/.test(value));
}

function oneOf(...known: string[]): z.ZodType {
  const check = (value: unknown): void => {
    const text = scalarText.safeParse(value ?? "").data?.trim();
    if (text === "" || isPlaceholder(value) || known.some((each) => each.toLowerCase() === text?.toLowerCase())) return;
    const expected = known.length > 1 ? `one of ${known.join(", ")}` : known.join("");
    if (text === undefined) throw new InputError(`this must be text in a Kubernetes Service: ${expected}`);
    throw new InputError(`expected ${expected} in a Kubernetes Service, found "${truncate(text, 80)}"`);
  };
  return z.unknown().transform(parsedBy(check)).optional();
}

/** The shape is checked later, and only for the Services that are read. */
function mapping(shape: z.ZodRawShape): z.ZodType {
  return z.preprocess((value) => (isRecord(value) ? value : {}), z.object(shape)).optional();
}

function items(item: z.ZodType): z.ZodType {
  return z.preprocess((value) => [value].flat(), z.array(item)).optional();
}

const knownValues = z.object({
  apiVersion: oneOf("v1"),
  kind: oneOf("Service"),
  metadata: mapping({
    annotations: mapping({
      [`${BETA}aws-load-balancer-scheme`]: oneOf("internal", "internet-facing"),
      [`${BETA}aws-load-balancer-nlb-target-type`]: oneOf("instance", "ip"),
      [`${BETA}aws-load-balancer-ip-address-type`]: oneOf("ipv4", "dualstack"),
    }),
  }),
  spec: mapping({
    type: oneOf("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
    externalTrafficPolicy: oneOf("Cluster", "Local"),
    ipFamilyPolicy: oneOf("SingleStack", "PreferDualStack", "RequireDualStack"),
    ipFamilies: items(oneOf("IPv4", "IPv6")),
    ports: items(mapping({ protocol: oneOf("TCP", "UDP", "SCTP") })),
  }),
});

export function refuseUnknownValues(service: Document): void {
  validate(knownValues, service);
}
