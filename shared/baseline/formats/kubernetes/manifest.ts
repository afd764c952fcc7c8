// The fields of a Service that decide who can reach it.
import * as z from "zod";

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const mapping = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((value) => value ?? {});

/** Those that name clients may be lists or placeholders. Passing over any other would hide what the balancer is. */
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
  name: scalar.nullish(),
});

export const manifestSchema = z.object({
  metadata: z.object({ name: scalar, namespace: scalar.nullish(), annotations, labels: mapping }),
  spec: z.object({
    ports: z.union([z.array(port), port.transform((one) => [one])]).nullish(),
    loadBalancerSourceRanges: z.unknown().optional(),
    loadBalancerClass: z.string().nullish(),
    ipFamilies: z.unknown().optional(),
  }),
});

export type Manifest = z.output<typeof manifestSchema>;

/** What the annotations of the cloud providers start with. */
export const BETA = "service.beta.kubernetes.io/";

/** In lower case, for comparing. A blank one is as good as none. */
export function annotation({ metadata }: Manifest, key: string): string | undefined {
  return scalar.safeParse(metadata.annotations[key]).data?.trim().toLowerCase() || undefined;
}
