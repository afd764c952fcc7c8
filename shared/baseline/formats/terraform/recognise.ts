// Tells Terraform's files from others without loading its parser.
import { isRecord } from "../../../util/collections.ts";

/** Which of Terraform's JSON files this is, if any. */
export function recordKind(json: unknown): "state" | "plan" | undefined {
  if (!isRecord(json)) return undefined;
  const has = (...keys: string[]): boolean => keys.some((key) => key in json);
  if (has("planned_values") || (has("format_version") && has("resource_changes"))) return "plan";
  if (has("format_version") && (has("values") || Object.keys(json).length === 1)) return "state";
  if (has("encrypted_data") && has("lineage")) return "state";
  const isRaw = typeof json.version === "number" && (has("resources", "modules") || has("lineage"));
  return isRaw && (has("terraform_version", "serial", "lineage") || json.version === 4) ? "state" : undefined;
}

/** Whether Terraform or OpenTofu would read a file of this name as source. */
export function isSourceFile(name: string): boolean {
  return /^[^.#].*\.(tf|tofu)(\.json)?$/.test(name);
}

export const UNIT_FILE = "terragrunt.hcl";
export const STACK_FILE = "terragrunt.stack.hcl";

const HCL_BLOCK = /^(?:(?:resource|data|module|variable|provider) +"[^"\n]+"[^\n:]*|locals *|terraform *)\{/m;
const JSON_RESOURCES = /^\s*\{.*"resource"\s*:\s*\{\s*"(aws|azurerm)_/s;

export function looksLikeSource(name: string, text: string): boolean {
  return isSourceFile(name) || HCL_BLOCK.test(text) || JSON_RESOURCES.test(text);
}

/** For a Terraform file that cannot be a baseline, says what to give instead. */
export function whyRefused(name: string, bytes?: Uint8Array): string | undefined {
  if (name === STACK_FILE)
    return "the units of a Terragrunt stack are not read: run `terragrunt stack generate`, and give `.terragrunt-stack`";
  if (/\.tfvars(\.json)?$/.test(name)) return "this is a variable file: give it with --var-file, beside its module";
  if (bytes?.length === 0 && name.endsWith(".tfstate")) return "this state file is empty";
  if (new TextDecoder().decode(bytes?.subarray(0, 4)) !== "PK\x03\x04") return undefined;
  return "this is an archive: if it is a saved plan, give the output of `terraform show -json` on it";
}
