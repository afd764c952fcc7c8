// Latent exposures with their Terraform, one group and one host for each.
import { aClosedGroup, inline } from "../test/fix/cases.ts";
import { aNetwork } from "../test/fix/network.ts";
import { allow } from "../test/support/aws.ts";
import type { Files } from "./estates.ts";

const OPEN = "0.0.0.0/0";

/**
 * Where `someRefused`, the edit of every fifth group fails its proof, by turns for either kind of reason: it would
 * also narrow a group that the scan did not find, or it would block a required flow.
 */
export function manyFixes(count: number, someRefused: boolean): Files {
  const names = Array.from({ length: count }, (_, index) => `db${index}`);
  const refusedAt = (remainder: number) => names.filter((_, index) => someRefused && index % 10 === remainder);
  const [twinned, required] = [refusedAt(0), refusedAt(5)];
  const code = (name: string) =>
    twinned.includes(name)
      ? inline(`["${OPEN}"]`, name).replace(
          `name = "${name}"`,
          `for_each = toset(["${name}", "${name}-x"])\n  name = each.key`,
        )
      : inline(`["${OPEN}"]`, name);
  const flows = required.map((name) => ({
    require: true,
    from: "172.16.0.0/24",
    to: `group:${name}`,
    protocol: "tcp",
    ports: [5432],
  }));
  const { replies } = aNetwork(names.map((name) => aClosedGroup(name, allow("tcp/5432", OPEN))));
  return {
    ...Object.fromEntries(replies.map(({ file, body }) => [`estate/${file}`, body])),
    "code/main.tf": names.map(code).join("\n"),
    "code/driftwall.yaml": { version: 1, flows },
  };
}
