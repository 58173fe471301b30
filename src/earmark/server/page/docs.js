// Lays out the OpenAPI description.

import { $, make, quiet } from "./ui/dom.js";

const api = await (await fetch("openapi.json")).json();

function shape(schema = {}) {
  if (schema.$ref) return shape(api.components.schemas[schema.$ref.split("/").pop()]);
  if (schema.anyOf) return shape(schema.anyOf[0]);
  if (schema.items) return [shape(schema.items)];
  if (schema.properties)
    return Object.fromEntries(Object.entries(schema.properties).map(([key, value]) => [key, shape(value)]));
  return schema.enum?.join(" | ") ?? (schema.contentMediaType || schema.format === "binary" ? "file" : schema.type);
}

const bodies = (verb, content = {}) =>
  Object.entries(content).map(([type, { schema }]) =>
    make(
      "details",
      {},
      make("summary", {}, `${verb} ${type}`),
      make("pre", {}, JSON.stringify(shape(schema), null, 2) ?? ""),
    ),
  );

function section(path, method, { description, parameters = [], requestBody, responses }) {
  const rows = parameters.map(({ name, schema, description: meaning = "" }) =>
    make(
      "li",
      { className: "row" },
      make("code", {}, name),
      quiet(`${meaning} ${shape(schema)}${schema.default === undefined ? "" : `, default ${schema.default}`}`),
    ),
  );
  return make(
    "section",
    { className: "card stack" },
    make("h2", {}, `${method.toUpperCase()} ${path}`),
    make("p", {}, description),
    make("ul", { className: "rows" }, ...rows),
    ...bodies("Takes", requestBody?.content),
    ...bodies("Returns", (responses[200] ?? responses[202])?.content),
  );
}

$("operations").append(
  ...Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map((entry) => section(path, ...entry)),
  ),
  make("section", { className: "card stack" }, make("h2", {}, "Live events"), make("p", {}, api.info.description)),
);
