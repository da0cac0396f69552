schema:
  - ${FRESHET_SERVER}/graphql:
      headers: {Authorization: "Bearer ${FRESHET_TOKEN}"}
documents: operations.graphql
generates:
  generated.ts:
    plugins: [typescript, typescript-operations, typed-document-node]
    config: {enumsAsTypes: true, useTypeImports: true, scalars: {Time: string, Cursor: string}}
