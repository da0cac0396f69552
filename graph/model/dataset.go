package model

import "github.com/freshet-dev/freshet/ent"

// DatasetOrderField is a value of the schema's enum of that name.
type DatasetOrderField string

// DatasetOrder says how to order datasets. ent's own cannot order by what is worked out when it is asked for.
type DatasetOrder struct {
	Direction ent.OrderDirection
	Field     DatasetOrderField
}
