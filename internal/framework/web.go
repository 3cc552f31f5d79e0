package framework

// webFrameworks lists the builders of JavaScript frameworks, each before those that it builds on.
func webFrameworks() []builder {
	return []builder{
		tanstack(),
	}
}
