// Lets a root read the outputs of another root of the same tree, as `terraform_remote_state` does.
import { memoise } from "../../../util/cache.ts";
import { append } from "../../../util/collections.ts";
import { InputError, RefusedRead } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { type Deployment, PUBLIC_IP_ATTRIBUTES, type Settings } from "../../resources/deployment.ts";
import { findPart } from "../../values/pending.ts";
import { textOf } from "../../values/text.ts";
import { lazyObject, type ObjectValue, unknown, type Value } from "../../values/value.ts";
import { backendLocation, mayBeSameStore, remoteStateLocation, type StateLocation } from "./backends.ts";
import { type ConfigurationOptions, evaluateConfiguration, someModule } from "./configuration.ts";
import { type Module, workingFolder } from "./load.ts";
import type { ReadPermit } from "./module-files.ts";
import type { Root } from "./roots.ts";
import type { AttributeLookup, RemoteLookup } from "./run.ts";

/** A root as the others see it. It is evaluated once for all of them, and only as far as they ask. */
interface Producer {
  readonly location: StateLocation;
  readonly workspace: string | undefined;
  readonly outputs: ObjectValue;
}

const PREFIX = /^root\["(?:[^"\\]|\\.)*"\]/;
const ADDRESS_ATTRIBUTES = new Set(PUBLIC_IP_ATTRIBUTES.values());

export function readsRemoteState(module: Module): boolean {
  const isRemoteState = (key: string): boolean => key.startsWith("data.terraform_remote_state.");
  return someModule(module, (each) => typeof each === "object" && [...each.resources.keys()].some(isRemoteState));
}

/** Another root's literal is not the reader's to edit. */
export function withoutOrigins(given: Value): Value {
  const value = { ...given, origin: undefined };
  if (value.kind === "list") return { ...value, items: value.items.map(withoutOrigins) };
  if (value.kind === "reference") return { ...value, step: (key) => withoutOrigins(value.step(key)) };
  if (value.kind === "unknown")
    return {
      ...value,
      element: value.element && withoutOrigins(value.element),
      options: value.options?.map(withoutOrigins),
    };
  if (value.kind !== "object") return value;
  const get = (key: string): Value | undefined => {
    const part = value.get(key);
    return part && withoutOrigins(part);
  };
  return { ...value, get: memoise(get) };
}

/** A public address stays symbolic, as the one in a state may be stale. For anything else, a state knows more. */
function isBetterRecorded(part: Value): boolean {
  return part.kind === "unknown" || (part.kind === "reference" && !ADDRESS_ATTRIBUTES.has(String(part.path.at(-1))));
}

/** An output that depends on itself through other roots, or cannot be evaluated, is unknown and stops no reader. */
function readOutput(
  { outputs }: Producer,
  name: string,
  data: Settings,
  recorded: Value | undefined,
): Value | undefined {
  try {
    const value = outputs.get(name);
    return value && !(recorded && findPart(value, isBetterRecorded)) ? withoutOrigins(value) : recorded;
  } catch (error) {
    if (!(error instanceof InputError) || error instanceof RefusedRead) throw error;
    return recorded ?? unknown(`the remote output ${name} cannot be evaluated: ${error.message}`, data.place);
  }
}

export class RemoteStates {
  readonly #permit: ReadPermit = { mayRead: false };
  readonly #producers = new Map<string, Producer[]>();
  readonly #byPrefix = new Map<string | undefined, Deployment>();

  /** The options with which a root's `terraform_remote_state` finds the others. */
  optionsFor({ module }: Root): Pick<ConfigurationOptions, "remote" | "permit"> {
    const remote: RemoteLookup = (data, recorded) => {
      const producer = this.#find(data, workingFolder(module));
      if (!producer) return undefined;
      const [stored, defaults] = [recorded, data.get("defaults")].map((it) => (it?.kind === "object" ? it : undefined));
      const keys = new Set([producer.outputs, stored, defaults].flatMap((each) => each?.keys ?? []));
      const get = (name: string): Value | undefined =>
        readOutput(producer, name, data, stored?.get(name)) ?? defaults?.get(name);
      return lazyObject(keys, memoise(get));
    };
    return { remote, permit: this.#permit };
  }

  /** Offers a root's outputs to the others. `options.known` is its own state. */
  async add(root: Root, options: ConfigurationOptions, files: Files): Promise<void> {
    const prefix = `root[${JSON.stringify(root.path)}]`;
    const recorded: AttributeLookup = (address, name) => options.known?.(address.slice(prefix.length + 1), name);
    const known: AttributeLookup = (address, name) => {
      const type = configuration.resource(address)?.type ?? "";
      return PUBLIC_IP_ATTRIBUTES.get(type) === name ? undefined : recorded(address, name);
    };
    const own = { ...options, ...this.optionsFor(root), prefix, known: options.known && known };
    const configuration = await evaluateConfiguration(root.module, files, own);
    const { outputs } = configuration;
    const location = backendLocation(configuration.backend(), workingFolder(root.module));
    if (!location || outputs.kind !== "object") return;
    append(this.#producers, location.key, { location, outputs, workspace: options.workspace });
    this.#byPrefix.set(prefix, { ...configuration, recorded });
  }

  /** Extends a root's deployment to the resources that the outputs of others refer to. */
  around(own: Deployment): Deployment {
    const otherRoot = (address: string): Deployment | undefined => this.#byPrefix.get(PREFIX.exec(address)?.[0]);
    return {
      ...own,
      otherRoot,
      resource: (address) => (otherRoot(address) ?? own).resource(address),
      recorded: (address, attribute) => (otherRoot(address) ?? own).recorded(address, attribute),
    };
  }

  /** The one root that keeps its state there. */
  #find(data: Settings, folder: string): Producer | undefined {
    const wanted = remoteStateLocation(data, folder);
    if (!wanted) return undefined;
    const workspace = data.has("workspace") ? textOf(data.get("workspace")) : "default";
    const fits = (this.#producers.get(wanted.key) ?? []).filter(({ location }) => mayBeSameStore(location, wanted));
    const [only] = fits;
    return fits.length === 1 && (only?.workspace ?? workspace) === workspace ? only : undefined;
  }
}
