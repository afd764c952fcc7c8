// Carries out suggested commands on replies, refusing what the clouds refuse.
import { execFileSync } from "node:child_process";
import { isDeepStrictEqual } from "node:util";

/** The arguments that a real shell hands to `aws` or `az`, for each command. A list's version is always 7. */
export function argumentsOf(commands: readonly string[]): string[][] {
  const show = `if [ "$2" = describe-managed-prefix-lists ]; then echo 7; else printf '%s\\0' "$@"; echo; fi`;
  const script = [`aws() { ${show}; }`, `az() { ${show}; }`, ...commands].join("\n");
  const lines = execFileSync("/bin/sh", ["-c", script], { encoding: "utf8", env: { PATH: "/nonexistent" } }).split(
    "\n",
  );
  return lines.slice(0, -1).map((line) => line.split("\0").slice(0, -1));
}

function optionsOf(words: string[]) {
  const options = {};
  let values = [];
  for (const word of words) {
    if (word.startsWith("--")) options[word.slice(2)] = values = [];
    else values.push(word);
  }
  return options;
}

function flattened(permissions) {
  return permissions.flatMap(({ IpProtocol, FromPort, ToPort, ...ends }) =>
    Object.entries(ends).flatMap(([field, list]) =>
      list.map((end) => ({ IpProtocol, FromPort, ToPort, [field]: [end] })),
    ),
  );
}

const withoutDescription = (permission) =>
  JSON.stringify(permission, (key, value) => (key === "Description" ? undefined : value));

function ec2(call: string, options, bodies) {
  if (call === "modify-managed-prefix-list") {
    if (options["current-version"][0] !== "7") throw new Error("PrefixListVersionMismatch");
    const list = bodies.find(({ PrefixListId }) => PrefixListId === options["prefix-list-id"][0]);
    const entries = (flag) => (options[flag] ?? []).map((each) => ({ Cidr: each.replace("Cidr=", "") }));
    const kept = list.Entries.filter(
      (entry) => !entries("remove-entries").some((each) => isDeepStrictEqual(each, entry)),
    );
    list.Entries = [...kept, ...entries("add-entries")];
    return;
  }
  const group = bodies
    .flatMap((body) => body.SecurityGroups ?? [])
    .find(({ GroupId }) => GroupId === options["group-id"][0]);
  const field = call.endsWith("ingress") ? "IpPermissions" : "IpPermissionsEgress";
  const rules = new Map(flattened(group[field]).map((each) => [withoutDescription(each), each]));
  for (const permission of flattened(JSON.parse(options["ip-permissions"][0]))) {
    const key = withoutDescription(permission);
    if (call.startsWith("revoke")) {
      if (!rules.delete(key)) throw new Error(`InvalidPermission.NotFound ${key}`);
    } else if (rules.has(key)) throw new Error(`InvalidPermission.Duplicate ${key}`);
    else rules.set(key, permission);
  }
  group[field] = [...rules.values()];
}

function nsgRule(verb: string, options, bodies) {
  const nsg = bodies.flatMap(({ value }) => value).find(({ name }) => name === options["nsg-name"][0]);
  const [name] = options.name;
  const old = nsg.properties.securityRules.find((rule) => rule.name === name);
  const others = nsg.properties.securityRules.filter((rule) => rule !== old);
  if (verb !== "create" && !old) throw new Error(`NotFound ${name}`);
  const properties = verb === "update" ? old.properties : {};
  for (const key of ["priority", "direction", "access", "protocol"]) if (options[key]) [properties[key]] = options[key];
  for (const end of ["source", "destination"]) {
    for (const [flag, one, many] of [
      ["address-prefixes", "AddressPrefix", "AddressPrefixes"],
      ["port-ranges", "PortRange", "PortRanges"],
    ]) {
      const values = options[`${end}-${flag}`];
      if (values) Object.assign(properties, { [end + one]: undefined, [end + many]: values });
    }
    if (options[`${end}-asgs`])
      properties[`${end}ApplicationSecurityGroups`] = options[`${end}-asgs`].map((id) => ({ id }));
  }
  const slot = ({ priority, direction }) => `${priority} ${direction}`;
  if (others.some((rule) => slot(rule.properties) === slot(properties))) throw new Error("SecurityRuleConflict");
  nsg.properties.securityRules = verb === "delete" ? others : [...others, { name, properties }];
}

/** With `again`, a call that the cloud refuses because it was made before changes nothing, and the rest go on. */
export function afterRunning(commands: readonly string[], snapshot, { again = false } = {}) {
  const next = structuredClone(snapshot);
  const bodies = next.replies.map(({ body }) => body);
  for (const words of argumentsOf(commands)) {
    try {
      if (words[0] === "ec2") ec2(words[1], optionsOf(words), bodies);
      else nsgRule(words[3], optionsOf(words), bodies);
    } catch (error) {
      if (!again || !/NotFound|Duplicate/.test(error.message)) throw error;
    }
  }
  return next;
}
