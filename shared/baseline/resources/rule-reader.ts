import type { Unresolved } from "../../model/rule.ts";
import { awsService, hasPorts, isIcmp, parseProtocol, type Service } from "../../packets/service.ts";
import { at, InputError } from "../../util/errors.ts";
import { unresolvedField } from "../model/unknown.ts";
import { isLiteral, itemsOf, scalarOf, textOf, whyMissing, whyNoText, withoutOffsets } from "../values/text.ts";
import type { Value } from "../values/value.ts";
import type { Settings } from "./deployment.ts";

/** Reads the arguments of one rule, and keeps the first reason why one could not be read. */
export class RuleReader {
  uncertainty: Unresolved | undefined;

  constructor(readonly settings: Settings) {}

  /** Reads a keyword, such as a protocol, which is no secret even if it is marked sensitive. */
  keyword<T>(name: string, parse: (text: string) => T): T | undefined {
    const value = this.settings.get(name);
    const text = scalarOf(value);
    if (text !== undefined) return this.tryParse(name, [value], () => parse(text));
    return this.recordUnknown(name, whyMissing(value));
  }

  /** Reads one of a few keywords, in any letter case. */
  oneOf<T>(name: string, meanings: Readonly<Record<string, T>>): T | undefined {
    return this.keyword(name, (text) => {
      const found = Object.entries(meanings).find(([keyword]) => keyword.toLowerCase() === text.toLowerCase());
      if (!found) throw new InputError(`"${text}" is not ${Object.keys(meanings).join(" or ")}`);
      return found[1];
    });
  }

  /** Parses the values of some arguments together. Gives nothing if any of them is not known. */
  all<T>(names: readonly string[], parse: (texts: string[][]) => T): T | undefined {
    const values = names.map((name) => itemsOf(this.settings.get(name)));
    for (const [index, name] of names.entries()) {
      const unreadable = values[index]?.find((value) => textOf(value) === undefined);
      if (unreadable) return this.recordUnknown(name, whyNoText(unreadable));
    }
    const texts = values.map((items) => items.map((item) => textOf(item) ?? ""));
    return this.tryParse(names.join(" or "), values.flat(), () => parse(texts));
  }

  /** A wrong literal is bad input. Anything else may have come from a state, and is never quoted. */
  private tryParse<T>(name: string, values: readonly Value[], parse: () => T): T | undefined {
    try {
      return at(withoutOffsets(values[0]?.origin ?? this.settings.place), parse);
    } catch (error) {
      if (!(error instanceof InputError) || values.every(isLiteral)) throw error;
      return this.recordUnknown(name, { reason: "it is not valid" });
    }
  }

  /** Reads an AWS rule's protocol and its two ports, or its ICMP type and code. `unset` stands for one that is left out. */
  awsService(protocolName: string, portNames: (protocol: Service["protocol"]) => string[], unset?: number): Service {
    const protocol = this.keyword(protocolName, parseProtocol) ?? "all";
    const parse = (texts: string[][]): Service => {
      const [from, to] = texts.map(([text]) => (text === undefined ? unset : wholeNumber(text)));
      return awsService(protocol, from, to);
    };
    return this.all(hasPorts(protocol) || isIcmp(protocol) ? portNames(protocol) : [], parse) ?? parse([]);
  }

  /** Reads the protocol and ports. Call it after the direction and the action are read. */
  service<T>(read: () => T): T {
    const earlier = this.uncertainty;
    const service = read();
    if (this.uncertainty && !earlier) this.uncertainty = { ...this.uncertainty, unknownService: true };
    return service;
  }

  private recordUnknown(name: string, why: Unresolved): undefined {
    this.uncertainty ??= unresolvedField(this.settings.spell?.(name) ?? name, why);
    return undefined;
  }
}

function wholeNumber(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InputError(`"${text}" is not a whole number`);
  return Number(text);
}
