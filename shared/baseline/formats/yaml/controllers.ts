import type * as z from "zod";
import type { Document } from "../../../input/document.ts";
import { describeMatch } from "../../../model/match.ts";
import { DIRECTIONS } from "../../../model/rule.ts";
import { at, InputError, type Place } from "../../../util/errors.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import type { Controller, RulePattern } from "../../model/controller.ts";
import { anyNumberOf, globs, match, oneOrMore, ports, protocols, section, text, type Written, word } from "./fields.ts";
import { readServices } from "./services.ts";

const pattern = section({
  description: globs.optional(),
  name: globs.optional().describe("The name of an NSG's rule."),
  direction: word(DIRECTIONS).optional(),
  from: globs.optional().describe("Globs on an ingress rule's sources as reports spell them, or self."),
  to: globs.optional().describe("The same for an egress rule's destinations."),
  protocol: protocols.optional(),
  ports: ports.optional(),
}).describe("Selects rules. Every field must match; texts are globs, and letter case is ignored.");

const controller = section({
  name: text.describe("What reports call it."),
  match: match.optional().describe("The firewalls in which to look. Left out, it means all."),
  rules: oneOrMore(pattern).optional().describe("Its rules. Left out, it owns the matched firewalls whole."),
  remedy: text.optional().describe("A sentence that says where to change its rules."),
}).meta({ id: "controller" });

export const controllerFields = {
  controllers: anyNumberOf(controller)
    .optional()
    .describe("Further programs that manage rules. Their rules are not drift, but are still exposure."),
};

function toPattern(written: z.output<typeof pattern>, place: Place): RulePattern {
  const { description, name, direction, from, to, protocol, ports: range } = written;
  if (Object.keys(written).length === 0) throw new InputError("an empty entry of `rules` would fit every rule", place);
  const implied = from ? "ingress" : to && "egress";
  if ((from && to) || (implied && direction && direction !== implied))
    throw new InputError("`from` is for ingress rules and `to` for egress rules: write an entry for each", place);
  const lowerCased = (texts: readonly string[] | undefined): string[] | undefined =>
    texts?.map((each) => each.toLowerCase());
  return {
    description: lowerCased(description),
    name: lowerCased(name),
    direction: direction ?? implied,
    remote: lowerCased(from ?? to),
    services: (protocol ?? range) && at(place, () => readServices(written)),
  };
}

export function readControllers({ controllers }: Written<typeof controllerFields>, document: Document): BaselinePart {
  const read = ({ name, match: firewalls, rules, remedy }: z.output<typeof controller>, index: number): Controller => {
    const path = ["controllers", index];
    if (!rules && describeMatch(firewalls ?? {}) === "")
      throw new InputError("a controller needs `match` or `rules`, or it would own every rule", document.placeOf(path));
    return {
      name,
      match: firewalls,
      rules: rules?.map((each, position) => toPattern(each, document.placeOf([...path, "rules", position]))),
      remedy: remedy ?? `Change the configuration of ${name}.`,
    };
  };
  return { controllers: controllers?.map(read) };
}
