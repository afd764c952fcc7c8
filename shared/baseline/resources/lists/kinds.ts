import { LIST_KINDS } from "../../../model/service-lists/kinds.ts";
import { present, unique } from "../../../util/collections.ts";

/** What the `arn` in a statement of a web ACL may be of. */
export const WAF_TARGETS: readonly string[] = ["aws_wafv2_ip_set", "aws_wafv2_rule_group"];

export const POLICY_DOCUMENT = "aws_iam_policy_document";

/** The resource types that hold a list, or a part of one. */
export const LIST_RESOURCES: readonly string[] = unique(
  LIST_KINDS.flatMap(({ terraform }) => [
    ...terraform.resources,
    ...present(terraform.lists.map(({ resource }) => resource)),
  ]),
);
