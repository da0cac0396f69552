// Command entc generates the ent client and the part of the GraphQL schema that reads it. Run it in ent/.
package main

import (
	"log"

	"entgo.io/contrib/entgql"
	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
)

func main() {
	extension, err := entgql.NewExtension(
		entgql.WithSchemaGenerator(),
		entgql.WithWhereInputs(true),
		entgql.WithSchemaPath("../graph/schema/ent.graphqls"),
		entgql.WithSchemaHook(dropDeclared, addNodes, describe),
	)
	if err != nil {
		log.Fatal(err)
	}
	config := &gen.Config{Features: []gen.Feature{
		gen.FeatureGlobalID, gen.FeatureIntercept, gen.FeatureModifier, gen.FeatureExecQuery,
	}}
	if err := entc.Generate("./schema", config, entc.Extensions(extension), entc.TemplateFiles("entc/defaults.tmpl", "entc/columns.tmpl")); err != nil {
		log.Fatal(err)
	}
	if err := patchGenerated(); err != nil {
		log.Fatal(err)
	}
}
