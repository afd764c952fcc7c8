// What a kind of service allowlist says about itself. Listings, permissions, links and events are derived from it.
import type * as z from "zod";
import type { NatGateway, Scope } from "../estate.ts";
import type { Firewall } from "../firewall.ts";
import type { Reach } from "../report.ts";
import type { Resource } from "../resource.ts";
import type { Rule } from "../rule.ts";

/** What is known of one service's list, besides its rules. */
export interface ListFacts {
  /** Why no address may be proposed for it. Completes "Add nothing, because …". */
  readonly noAdditions?: string;
  /** Its public network access is off, and its entries were not read. */
  readonly isOff?: boolean;
  /** Set where those whom the list admits may still not get in. Left out, they do. */
  readonly reach?: Reach;
  /** Removing its last entry would open it to all. */
  readonly isOpenIfEmpty?: boolean;
  /** The blocks that other lists admit wherever this one applies. They are not missing from it. */
  readonly admittedBeside?: readonly string[];
  /** Sentences that every finding about it carries. */
  readonly notes?: readonly string[];
}

/** One service's list, as a row reads it. All its rules are ingress, on the row's port. */
export interface ListContent extends ListFacts {
  /** The first that matches decides, by `priority` and then in this order. What none matches is refused. */
  readonly rules: readonly ListRule[];
}

/** `builtin` marks what the service does with no entry for it, such as a default action. */
export type ListRule = Omit<Rule, "direction" | "services">;

/** How an entry must be written for the service to accept it. */
export interface AddressForm {
  /** `cidr`: always with a length. `bare`: never /31 or /32. `either`: both work. `range`: a first and a last address. */
  readonly notation: "cidr" | "bare" | "either" | "range";
  readonly refusesPrivate?: true;
  /** The list that `terraform` names takes no IPv6 address. */
  readonly refusesIpv6?: true;
  /** The entry 0.0.0.0, or the range from it to itself, admits all of Azure. */
  readonly zeroIsAzure?: true;
}

/** Where Terraform holds addresses. Attributes are in `block`, or else in the resource itself. */
export interface TerraformList {
  /** Left out, the service's own resources. */
  readonly resource?: string;
  /** For a resource of its own: the attribute that names the service. */
  readonly parent?: string;
  /** The nested blocks that lead to the attributes, outermost first. */
  readonly block?: readonly string[];
  /** An attribute with one address or several; the two ends of a range; or an IAM policy as JSON. */
  readonly entries:
    | { readonly addresses: string }
    | { readonly start: string; readonly end: string }
    | { readonly policy: string };
  /** The path, from the resource, of `Allow` or `Deny` for everyone else. */
  readonly defaultAction?: readonly string[];
  /** Set where each block is a rule with a `name`, an `action` and a `priority`. */
  readonly ordered?: OrderedRules;
}

export interface OrderedRules {
  readonly defaultPriority: number;
  /** The attribute for a service tag in place of addresses. */
  readonly tag: string;
  /** Further conditions, with which the rule may not apply. */
  readonly narrowedBy: string;
}

export interface TerraformMapping {
  /** The resource types of the service itself. */
  readonly resources: readonly string[];
  /** The attribute that holds its name. Left out, `name`. */
  readonly name?: string;
  /** The attribute that turns the public endpoint off when it is false. Dots lead through blocks. */
  readonly publicAccess?: string;
  /** The attribute or block that turns the public endpoint off when it is true or present. */
  readonly privateIf?: string;
  /** The value of a setting that does the same. */
  readonly privateWhen?: { readonly path: string; readonly is: string };
  /** Identities get in from anywhere, unless its policy lists addresses. */
  readonly isOpenByDefault?: true;
  /** With no entry it is open to all, unless the attribute that `unless` names is true. */
  readonly openIfEmpty?: { readonly unless?: string };
  /** A list that the code leaves unset is left as it is, once the service exists. */
  readonly keepsUnset?: true;
  /** It is an allowlist only by how web ACLs use it. */
  readonly usedByWebAcls?: true;
  /** An endpoint with lists of its own, unless the setting `sharedIf` is true. */
  readonly secondEndpoint?: {
    readonly part: string;
    readonly sharedIf: string;
    readonly lists: readonly TerraformList[];
  };
  readonly lists: readonly TerraformList[];
}

interface Row<Kind extends string> {
  /** A finding's `resource.kind`, and the name of its listing and of its switch. */
  readonly kind: Kind;
  /** The service as it stands in a sentence: "storage account". */
  readonly label: string;
  /** What open to all means. `database`: graded as a database port. `identity`: no finding, unless the baseline is narrower. */
  readonly grading: "database" | "identity";
  /** The TCP port of its endpoint. */
  readonly port: number;
  /** Each permission that reading it needs, and why. */
  readonly permissions: Readonly<Record<string, string>>;
  readonly form: AddressForm;
  readonly terraform: TerraformMapping;
  /** Why listing a gateway's address would have no effect, if so. Completes "Add nothing, because …". */
  readonly ignores?: (list: Firewall, gateway: NatGateway) => string | undefined;
}

/** How a saved AWS reply is recognised. With no `under`, it is a whole reply about one resource. */
export interface ReplyShape {
  /** The top-level keys that may hold the list. */
  readonly under?: readonly string[];
  /** The fields by which one item is known without that key, as when `--query` prints a bare array. */
  readonly fields: readonly string[];
  /** Its items only name resources, and are known by nothing but the key. A page of them is no failure, as WAF marks its last page too. */
  readonly isSummary?: true;
}

/** One scope's replies, by the names in a row's `replies`. */
export interface RowReplies {
  /** Whether a whole list was saved, and not only a page or single resources. */
  isComplete(name: string): boolean;
  /** Checks each item and converts it. An InputError is given the place of the value at fault. */
  build<T, Built>(name: string, schema: z.ZodType<T>, builder: (item: T) => Built): Built[];
}

/** A service that is known to exist, and whose list was not read. Nothing about it resolves. */
export interface UnreadList extends Pick<Resource, "kind" | "id" | "name"> {
  /** A sentence that says why. */
  readonly reason: string;
}

export interface FoundList extends ListContent {
  readonly resource: Pick<Resource, "id" | "name"> & Partial<Pick<Resource, "tags" | "region">>;
}

export interface AwsList<Kind extends string = string> extends Row<Kind> {
  readonly cloud: "aws";
  /** Whether some of it is listed once for an account, and not in each region. */
  readonly global?: true;
  /** For a permission that would allow more than the list on `*`: the ARN to limit it to, after its partition. */
  readonly limitedTo?: Readonly<Record<string, string>>;
  readonly replies: Readonly<Record<string, ReplyShape>>;
  /** Leaves out a list that blocks or was not read. `isComplete` says that whatever is left out is no allowlist. */
  readonly read: (
    replies: RowReplies,
    scope: Scope["id"],
  ) => { lists: readonly FoundList[]; isComplete: boolean; unread?: readonly Omit<UnreadList, "kind">[] };
  /** The path and query of its page, after the console's host. It escapes what it puts there. */
  readonly consolePath: (resource: Pick<Resource, "id" | "name">, region: string) => string;
  readonly events: {
    /** The service as EventBridge names it. */
    readonly source: string;
    /** The CloudTrail calls that change a list. A trailing `*` matches any ending. */
    readonly calls: readonly string[];
    /** The request's parameter that holds the resource's name or id, by which an alert names who changed it. */
    readonly parameter: string;
  };
}

/** Resources under each service that hold its list. */
export interface ArmChild {
  /** After the service's id: a type that is listed, such as `firewallRules`, or one resource, such as `config/web`. */
  readonly path: string;
  /** Checks an item in any spelling. What it gives is all that a snapshot keeps, and must pass it again. */
  readonly schema: z.ZodType<object>;
}

/** What was read of one Azure service. A builder's InputError is given the place of the value at fault. */
export interface ArmService {
  /** Undefined where only its children were saved. */
  own<T, Built>(schema: z.ZodType<T>, builder: (item: T) => Built): Built | undefined;
  /** Undefined where they were not read. */
  children<T, Built>(path: string, schema: z.ZodType<T>, builder: (item: T) => Built): Built[] | undefined;
}

/** A second endpoint of a service that has a list of its own has a `part`, which is added to its id and name. */
export type ArmContent = ListContent & { readonly part?: string };

/** Its console link and its events follow from `type` and `children`. */
export interface AzureList<Kind extends string = string> extends Row<Kind> {
  readonly cloud: "azure";
  readonly type: string;
  readonly apiVersion: string;
  /** As `ArmChild.schema`, for the service itself. Its id, name, location and tags are kept anyway. */
  readonly schema: z.ZodType<object>;
  readonly children?: readonly ArmChild[];
  /** Undefined where what was read does not tell. */
  readonly read: (service: ArmService) => readonly ArmContent[] | undefined;
}

export type ServiceList<Kind extends string = string> = AwsList<Kind> | AzureList<Kind>;

/** `config/web` under `Microsoft.Web/sites` is of the type `Microsoft.Web/sites/config`. */
export function childType({ type }: AzureList, { path }: ArmChild): string {
  return `${type}/${path.split("/")[0]}`;
}
