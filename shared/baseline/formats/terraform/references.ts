import type { Place } from "../../../util/errors.ts";
import { findPart, spread } from "./hcl/pending.ts";
import { list, type Reference, type Value } from "./hcl/values.ts";
import type { AttributeLookup } from "./run.ts";
import type { Settings } from "./settings.ts";

/** Without the providers' schemas, names have to tell which attributes always hold one non-empty string. */
const NON_EMPTY_NAMES = /(^|_)(id|arn|name|ip|address|cidr|cidr_block|ip_prefix)$/;
const OFTEN_EMPTY = /ipv6|^aws_instance\.public_ip$/;

interface Target {
  readonly address: string;
  readonly type: string;
  readonly place: Place;
}

/** A resource instance in an expression: its arguments as written, and references for all other attributes. */
export function resourceValue(target: Target, settings: Settings, known: AttributeLookup | undefined): Reference {
  const written = blockValue(target, [], settings);
  const step = (key: string | number): Value => {
    const value = written.step(key);
    const needsLookup = known && findPart(value, (part) => part.kind === "unknown" || part.kind === "reference");
    return (needsLookup && known(target.address, String(key))) || value;
  };
  return { ...written, step };
}

function blockValue(target: Target, path: Reference["path"], settings: Settings): Reference {
  const step = (key: string | number): Value => {
    const name = String(key);
    const value = settings.get(name);
    if (value.kind !== "null") return value;
    if (!settings.has(name)) return reference(target, [...path, key]);
    const blocks = settings.blocks(name);
    return list(
      blocks.map((it, at) => (it.uncertain ? spread(it.uncertain) : blockValue(target, [...path, key, at], it))),
      "list",
    );
  };
  return { ...reference(target, path), present: true, step };
}

function reference(target: Target, path: Reference["path"]): Reference {
  const name = String(path.at(-1));
  const present = NON_EMPTY_NAMES.test(name) && !OFTEN_EMPTY.test(`${target.type}.${name}`) && !path.includes("tags");
  const step = (key: string | number): Value => reference(target, [...path, key]);
  return { kind: "reference", address: target.address, place: target.place, path, present, step };
}
