package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent/dagtext"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/store"
)

// What was typed is stored once for all the DAGs of a source, and a version names it by its digest. An edit that changes no
// meaning, such as to a comment, makes no version, so it replaces the text of the current one.

// The limits on what is kept of one source, for the Code page.
const (
	maxTypedFileBytes = 256 << 10
	maxTypedFiles     = 50
)

// typedText is a dag.Typed as it is stored.
type typedText struct {
	digest  string
	content []byte
}

// encodeTexts gives entries their texts, encoding each source's once.
func encodeTexts(entries []*entry) {
	known := map[*dag.Typed]typedText{}
	for _, e := range entries {
		text, done := known[e.Typed]
		if !done && e.Typed != nil {
			text = encodeText(*e.Typed)
			known[e.Typed] = text
		}
		e.text = text
	}
}

func encodeText(typed dag.Typed) typedText {
	typed.Files = slices.Clone(typed.Files[:min(len(typed.Files), maxTypedFiles)])
	for i, file := range typed.Files {
		if len(file.Text) > maxTypedFileBytes {
			typed.Files[i].Text = strings.ToValidUTF8(file.Text[:maxTypedFileBytes], "") + "\n# The rest of the file is left out.\n"
		}
	}
	content := jsontext.Must(typed)
	sum := sha256.Sum256(content)
	return typedText{hex.EncodeToString(sum[:]), content}
}

// storeTexts stores the texts that are new, and gives them to the versions that stay current. It reports whether it did either.
func (tx *Tx) storeTexts(entries []*entry) (changed bool, _ error) {
	encodeTexts(entries)
	fresh, staying := map[string][]byte{}, map[string][]int{}
	for _, e := range entries {
		if e.text.digest == e.storedText || e.keepsText {
			continue
		}
		if e.text.digest != "" {
			fresh[e.text.digest] = e.text.content
		}
		if !e.changed {
			staying[e.text.digest] = append(staying[e.text.digest], e.stored.VersionID)
		}
	}
	for digest, content := range fresh {
		exists, err := tx.DB.DagText.Query().Where(dagtext.Digest(digest)).Exist(tx.Ctx)
		if err == nil && !exists {
			err = tx.DB.DagText.Create().SetDigest(digest).SetContent(content).Exec(tx.Ctx)
		}
		if err != nil {
			return false, fmt.Errorf("store the text of a DAG file: %w", err)
		}
	}
	for digest, versions := range staying {
		for chunk := range slices.Chunk(versions, store.Chunk) {
			if err := tx.DB.DagVersion.Update().Where(dagversion.IDIn(chunk...)).SetTextDigest(digest).Exec(tx.Ctx); err != nil {
				return false, fmt.Errorf("renew the text of DAG versions: %w", err)
			}
		}
	}
	return len(fresh)+len(staying) > 0, nil
}

// dropUnusedTexts deletes the texts that no version names any longer.
func (tx *Tx) dropUnusedTexts() error {
	_, err := tx.DB.DagText.Delete().Where(func(texts *sql.Selector) {
		versions := sql.Table(dagversion.Table)
		texts.Where(sql.NotExists(sql.Select(versions.C(dagversion.FieldID)).From(versions).
			Where(sql.ColumnsEQ(versions.C(dagversion.FieldTextDigest), texts.C(dagtext.FieldDigest)))))
	}).Exec(tx.Ctx)
	if err != nil {
		return fmt.Errorf("delete the texts of DAG files that are not used: %w", err)
	}
	return nil
}
