// Writes src/api/schema.d.ts from the OpenAPI document of this checkout. No server is needed.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const PRINT_DOCUMENT = `
import sys
from citewell_control.system.openapi import build_openapi_json
sys.stdout.buffer.write(build_openapi_json())`;
const REFERENCE_PATTERN = /#\/components\/schemas\/([\w-]+)/g;

const json = execFileSync("../.venv/bin/python", ["-c", PRINT_DOCUMENT], { encoding: "utf8", maxBuffer: 2 ** 26 });
// Each union member has a constant tag, so the discriminator adds nothing to the types.
const document = JSON.parse(json, (key, value) => (key === "discriminator" ? undefined : value));
const { schemas } = document.components;
const operations = Object.values(document.paths).flatMap(Object.values);

function collectReferences(value, names = new Set()) {
  for (const [, name] of JSON.stringify(value).matchAll(REFERENCE_PATTERN)) {
    if (!names.has(name)) collectReferences(schemas[name], names.add(name));
  }
  return names;
}

// A field with a default is optional in a request, but present in a response. A schema that is used in both
// therefore gets a copy with the suffix "Input" for requests.
const responseNames = collectReferences(operations.map(({ responses }) => responses));
const requestNames = collectReferences(operations.map(({ parameters, requestBody }) => [parameters, requestBody]));
const addInputSuffix = (name) => (responseNames.has(name) && !schemas[name].enum ? `${name}Input` : name);
const referToInputs = (value) =>
  JSON.parse(
    JSON.stringify(value).replace(REFERENCE_PATTERN, (_, name) => `#/components/schemas/${addInputSuffix(name)}`),
  );

for (const name of requestNames) schemas[addInputSuffix(name)] = referToInputs(schemas[name]);
for (const operation of operations) {
  Object.assign(operation, referToInputs({ parameters: operation.parameters, requestBody: operation.requestBody }));
}
for (const name of responseNames) {
  if (schemas[name].properties) schemas[name].required = Object.keys(schemas[name].properties);
}

const syntaxTree = await openapiTS(document, { defaultNonNullable: false, emptyObjectsUnknown: true, silent: true });
writeFileSync("src/api/schema.d.ts", astToString(syntaxTree));
