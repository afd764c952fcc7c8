// The fields of a Service that decide who can reach it.
import * as z from "zod";
import { scalarText } from "../../../input/document.ts";

const mapping = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((value) => value ?? {});

/** Client annotations may be lists or placeholders. Skipping any other would hide how the balancer is set up. */
const annotations = mapping.superRefine((all, context) => {
  for (const [key, value] of Object.entries(all)) {
    const decidesAccess = /-(scheme|internal|type|security-groups|disable-nlb-sg|target-group-attributes)$/.test(key);
    if (key.includes("load-balancer") && decidesAccess && typeof value === "object" && value !== null)
      context.addIssue({ code: "custom", path: [key], message: "this must be text (render a template first)" });
  }
});

const port = z.object({
  port: z.union([z.number(), z.string()]),
  protocol: z.string().nullish(),
  name: scalarText.nullish(),
});

export const manifestSchema = z.object({
  metadata: z.object({ name: scalarText, namespace: scalarText.nullish(), annotations, labels: mapping }),
  spec: z.object({
    ports: z.union([z.array(port), port.transform((one) => [one])]).nullish(),
    loadBalancerSourceRanges: z.unknown().optional(),
    loadBalancerClass: z.string().nullish(),
    ipFamilies: z.unknown().optional(),
  }),
});

export type ServiceManifest = z.output<typeof manifestSchema>;

/** The prefix of the cloud providers' annotations. */
export const BETA = "service.beta.kubernetes.io/";

/** An annotation's value in lower case. A blank value counts as absent. */
export function annotation({ metadata }: ServiceManifest, key: string): string | undefined {
  return scalarText.safeParse(metadata.annotations[key]).data?.trim().toLowerCase() || undefined;
}
