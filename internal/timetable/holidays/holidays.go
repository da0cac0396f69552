// Package holidays knows the public holidays of some countries. It is the only user of the library that has their rules.
package holidays

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rickar/cal/v2"
)

// There are holidays only from FirstYear to LastYear. That also ends every search for a day that is not one.
const (
	FirstYear = 1970
	LastYear  = 2199
)

// The library makes its dates in the machine's zone, where a day may have no midnight.
func init() { cal.DefaultLoc = time.UTC }

// Regions lists, in order, the codes that are known.
func Regions() []string { return slices.Sorted(maps.Keys(regions)) }

// Known reports whether a code, in capitals, is among Regions.
func Known(region string) bool { return regions[region] != nil }

type regionYear struct {
	region string
	year   int
}

var years sync.Map // regionYear to the names of its holidays, by day of the year

// On returns the name of a region's holiday on a date, or "". A holiday that is observed on another day has both.
func On(region string, date time.Time) string {
	key := regionYear{region, date.Year()}
	if key.year < FirstYear || key.year > LastYear {
		return ""
	}
	names, known := years.Load(key)
	if !known {
		names, _ = years.LoadOrStore(key, key.holidays())
	}
	return names.(map[int]string)[date.YearDay()]
}

func (r regionYear) holidays() map[int]string {
	names := map[int]string{}
	for _, holiday := range regions[r.region] {
		for year := r.year - 1; year <= r.year+1; year++ { // New Year's Day may be observed in the year before
			actual, observed := holiday.Calc(year)
			if observed.Year() == r.year && names[observed.YearDay()] == "" {
				names[observed.YearDay()] = holiday.Name + " (observed)"
			}
			if actual.Year() == r.year {
				names[actual.YearDay()] = holiday.Name
			}
		}
	}
	return names
}
