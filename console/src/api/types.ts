import type { components, paths } from "./schema";

/** The API's models by name, as in `Schemas["UserView"]`. */
export type Schemas = components["schemas"];
export type Method = "get" | "post" | "put" | "patch" | "delete";

/** The path templates that have an operation for `M`. */
export type PathFor<M extends Method> = {
  [P in keyof paths]: paths[P][M] extends { responses: unknown } ? P : never;
}[keyof paths];

type OrUnknown<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type ParameterFields<O> = O extends { parameters: { path?: infer Path; query?: infer Query } }
  ? OrUnknown<Path> & OrUnknown<Query>
  : unknown;
type BodyFields<O> = O extends { requestBody?: { content: { "application/json": infer Body } } }
  ? OrUnknown<Body>
  : unknown;
type SuccessContent<O> = O extends { responses: infer R } ? R[Exclude<keyof R, "default">] : never;
type ContentOf<R> = R extends { content: infer Content } ? Content[keyof Content] : undefined;

/** All inputs of an operation in one object, like the server's request model. */
export type RequestOf<M extends Method, P extends keyof paths> = ParameterFields<paths[P][M]> & BodyFields<paths[P][M]>;
export type ResponseOf<M extends Method, P extends keyof paths> = ContentOf<SuccessContent<paths[P][M]>>;

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

export type PagedPath = {
  [P in PathFor<"get">]: ResponseOf<"get", P> extends Page<unknown> ? P : never;
}[PathFor<"get">];
export type ItemOf<P extends PagedPath> = ResponseOf<"get", P> extends Page<infer Item> ? Item : never;
