package ui

import "strings"

// Row is the cells of one row of a table: texts, numbers or Styled.
type Row []any

// Table prints a row for each item, under headings that are separated by commas. It leaves out the columns that are
// empty, and on a terminal cuts the last one to fit.
func Table[T any](s *Screen, headings string, items []T, row func(T) Row) {
	if len(items) == 0 {
		return
	}
	rows := make([][]Styled, 1, 1+len(items))
	for heading := range strings.SplitSeq(headings, ",") {
		rows[0] = append(rows[0], Faint(heading))
	}
	widths := make([]int, len(rows[0]))
	for _, item := range items {
		cells := make([]Styled, len(widths))
		for i, value := range row(item) {
			cells[i] = styled(value)
			if cells[i].text != "" {
				widths[i] = max(widths[i], widthOf(cells[i].text), len(rows[0][i].text))
			}
		}
		rows = append(rows, cells)
	}
	const widest, narrowest = 120, 30 // one long cell does not pad every row, and a cut one still says something
	var out strings.Builder
	for _, cells := range rows {
		line, used := "", 0
		for i, cell := range cells {
			if widths[i] == 0 {
				continue
			}
			if i == len(cells)-1 && s.width > 0 {
				cell.text = cut(cell.text, max(s.width-used, narrowest))
			}
			room := min(widths[i], widest)
			line += s.paint(cell) + strings.Repeat(" ", 2+max(room-widthOf(cell.text), 0))
			used += room + 2
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	s.write(out.String(), false)
}
