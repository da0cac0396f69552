package api

// FieldError says which inputs of a request an error is about, so that a form can show each problem at its field.
type FieldError struct {
	error
	Fields map[string]string // the problem with each input, by name
}

// InField marks an error as being about one input.
func InField(name string, err error) error {
	return InFields(map[string]string{name: err.Error()}, err)
}

// InFields marks an error as being about some inputs.
func InFields(fields map[string]string, err error) error { return &FieldError{err, fields} }

func (e *FieldError) Unwrap() error { return e.error }
