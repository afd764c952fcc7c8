// Where a state is kept, as a root's backend says it and as a `terraform_remote_state` does.
import { posix } from "node:path";
import type { Settings } from "../../resources/deployment.ts";
import { textOf } from "../../values/text.ts";
import { NULL, type Value, valueAt } from "../../values/value.ts";

export interface StateLocation {
  /** The backend's type, and the state's name in its store. */
  readonly key: string;
  /** The parts of the store's name. One that is left to `-backend-config`, or is not known, is undefined. */
  readonly store: readonly (string | undefined)[];
}

/** For each backend, the setting that names the state, and then those that name its store. */
const BACKENDS = new Map([
  ["s3", ["key", "bucket"]],
  ["azurerm", ["key", "storage_account_name", "container_name"]],
  ["gcs", ["prefix", "bucket"]],
  ["consul", ["path", "address"]],
  ["http", ["address"]],
  ["kubernetes", ["secret_suffix", "namespace"]],
  ["remote", ["workspaces", "organization"]],
]);

function memberOf(value: Value, name: string): Value {
  const [only = NULL] = value.kind === "list" ? value.items : [value];
  return only.kind === "object" ? (valueAt(only, name) ?? NULL) : only;
}

function locate(type: string, get: (name: string) => Value, folder: string): StateLocation | undefined {
  if (type === "local") {
    const path = get("path").kind === "null" ? "terraform.tfstate" : textOf(get("path"));
    return path === undefined ? undefined : { key: `local ${posix.resolve("/", folder, path)}`, store: [] };
  }
  const [name, ...store] = (BACKENDS.get(type) ?? []).map((setting) => textOf(get(setting)));
  return name === undefined ? undefined : { key: `${type} ${name.replace(/^\/|\/$/g, "")}`, store };
}

/** With no backend, a root keeps its state in its own folder. */
export function backendLocation(
  backend: { type: string; settings: Settings } | undefined,
  folder: string,
): StateLocation | undefined {
  const get = (name: string): Value =>
    (name === "workspaces" ? backend?.settings.blocks(name)[0]?.get("name") : backend?.settings.get(name)) ?? NULL;
  return locate(backend?.type ?? "local", get, folder);
}

export function remoteStateLocation(data: Settings, folder: string): StateLocation | undefined {
  const get = (name: string): Value => {
    const value = memberOf(data.get("config"), name);
    return name === "workspaces" ? memberOf(value, "name") : value;
  };
  return locate(textOf(data.get("backend")) ?? "", get, folder);
}

export function mayBeSameStore(a: StateLocation, b: StateLocation): boolean {
  return a.store.every((part, index) => part === undefined || (b.store[index] ?? part) === part);
}
