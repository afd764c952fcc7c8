import { type Document, subdocument } from "../../../input/document.ts";
import { isRecord } from "../../../util/collections.ts";
import type { BaselineFormat } from "../../model/format.ts";
import { readService } from "./service.ts";

/** The Services in a document, which may be a list. Nothing else is looked at, as it may be a Secret. */
function findServices(document: Document, impliedKind?: string): Document[] {
  if (!isRecord(document.value)) return [];
  const { apiVersion = "v1", kind = impliedKind, items } = document.value;
  if (apiVersion !== "v1") return [];
  if (typeof kind === "string" && kind.toLowerCase() === "service") return [document];
  if ((kind !== "List" && kind !== "ServiceList") || !Array.isArray(items)) return [];
  return items.flatMap((item, index) =>
    findServices(subdocument(document, ["items", index], item), kind === "ServiceList" ? "Service" : undefined),
  );
}

function hasBalancer({ value }: Document): boolean {
  const type = isRecord(value) && isRecord(value.spec) ? value.spec.type : undefined;
  return typeof type === "string" && type.trim().toLowerCase() === "loadbalancer";
}

export const kubernetes: BaselineFormat = {
  recognises: (document) => findServices(document).length > 0,
  read(documents, source) {
    const services = documents.flatMap((document) => findServices(document)).filter(hasBalancer);
    if (services.length === 0) return [{ notices: [`${source.path}: none of its Services is of type LoadBalancer`] }];
    return services.map((service) => readService(service, source));
  },
};
