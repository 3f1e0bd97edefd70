package provider

import "slices"

// KeyVariables names the variables from which the providers, built in and
// custom, read their keys.
func KeyVariables(config Config) []string {
	var variables []string
	for _, name := range config.names() {
		known := builtin(name)
		variables = append(variables, known.KeyVariable, known.otherKeyVariable, config.Providers[name].KeyVariable)
	}
	return slices.DeleteFunc(variables, func(variable string) bool { return variable == "" })
}
