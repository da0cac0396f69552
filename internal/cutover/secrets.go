package cutover

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/mask"
	"github.com/freshet-dev/freshet/internal/runs"
)

// builtMasker is kept from one batch to the next, since building it takes longer than storing a batch.
type builtMasker struct {
	secrets []string
	set     mask.Set
}

func (im *importer) masker() (*mask.Set, error) {
	secrets, err := im.settings.KnownSecrets(im.ctx)
	if err != nil {
		return nil, err
	}
	built := im.lastMasker.Load()
	if built == nil || !slices.Equal(built.secrets, secrets) {
		built = &builtMasker{secrets: secrets}
		for _, secret := range secrets {
			built.set.Add(secret)
		}
		im.lastMasker.Store(built)
	}
	return &built.set, nil
}

// markSecrets marks the XComs that hold a secret, as a runner would have. Airflow stores them all in the clear.
// It comes before the runs' digests, so a repeat of the import seals what holds a secret that has come since.
func (im *importer) markSecrets(all []api.ImportedRun) error {
	var xcoms []*api.XCom
	for _, run := range all {
		for _, in := range run.Instances {
			for i := range in.XComs {
				if in.XComs[i].Key != runs.ChildRunKey { // the name of a run, which adoptChildren reads
					xcoms = append(xcoms, &in.XComs[i])
				}
			}
		}
	}
	if len(xcoms) == 0 {
		return nil
	}
	known, err := im.masker()
	if err != nil {
		return err
	}
	// One search of many small values is far quicker than a search of each, and most hold no secret.
	for some := range slices.Chunk(xcoms, 64) {
		list := []byte("[")
		for _, x := range some {
			list = append(append(list, x.Value...), ',')
		}
		if _, found := known.JSON(append(list, "null]"...)); found {
			for _, x := range some {
				_, x.Secret = known.JSON(x.Value)
			}
		}
	}
	return nil
}
