package engine

// Problems returns what CompileOptions.Partial let pass, in declarations as well as rules, each thing once.
func (p *Program) Problems() []error { return p.plan.Problems }
