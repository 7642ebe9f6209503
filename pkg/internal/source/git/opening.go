package git

// opening keeps the start of what is written to it.
type opening struct{ text []byte }

func (o *opening) Write(p []byte) (int, error) {
	const kept = 512
	o.text = append(o.text, p[:min(len(p), kept-len(o.text))]...)
	return len(p), nil
}
