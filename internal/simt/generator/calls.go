package generator

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

const (
	allocateName = simtPath + ".Allocate"
	argMinName   = simtPath + ".ArgMin"
	laneMaskName = simtPath + ".LaneMask"
)

// A lambda that is not inlined would move every variable that it captures from registers to memory.
const lambdaHeader = "[&]() __attribute__((always_inline)) "

// intrinsics are the functions of other packages that support.h implements.
var intrinsics = []string{
	allocateName, argMinName, "(" + laneMaskName + ").First",
	simtPath + ".Exp", simtPath + ".Log", simtPath + ".Tanh", simtPath + ".Sqrt",
	simtPath + ".Specialize", simtPath + ".IsCancelled",
	"math/bits.OnesCount32", "math/bits.LeadingZeros32",
}

func (t *translator) findCallee(call *ast.CallExpr) types.Object {
	callee := ast.Unparen(call.Fun)
	if instance, isGeneric := callee.(*ast.IndexExpr); isGeneric {
		callee = instance.X
	}
	if selector, isSelector := callee.(*ast.SelectorExpr); isSelector {
		callee = selector.Sel
	}
	name, _ := callee.(*ast.Ident)
	return t.info.Uses[name]
}

// getCalleeName returns a built-in's name, a function's qualified name, or "" for anything else.
func (t *translator) getCalleeName(call *ast.CallExpr) string {
	switch callee := t.findCallee(call).(type) {
	case *types.Builtin:
		return callee.Name()
	case *types.Func:
		return callee.FullName()
	default:
		return ""
	}
}

// resolveFunction returns the function that call calls, or nil for a conversion or a built-in.
func (t *translator) resolveFunction(call *ast.CallExpr) *function {
	callee, isFunction := t.findCallee(call).(*types.Func)
	switch {
	case !isFunction:
		return nil
	case !slices.Contains(intrinsics, callee.FullName()):
		return t.translateFunction(callee, call.Pos())
	}
	intrinsic := &function{name: "simt::" + callee.Name(), resultType: "auto"}
	if callee.FullName() == allocateName {
		intrinsic.name += strings.TrimPrefix(t.translateType(t.info.TypeOf(call), call.Pos()), "Slice")
		intrinsic.hasEffects = true
	}
	return intrinsic
}

func (t *translator) translateCall(call *ast.CallExpr) string {
	callee := t.resolveFunction(call)
	if callee == nil {
		return t.translateBuiltin(call)
	}
	if callee.hasEffects && t.laneLoop != nil {
		reject(call.Pos(), "a lane loop may not call %s, which has a store or a lane loop", types.ExprString(call.Fun))
	}
	t.function.hasEffects = t.function.hasEffects || callee.hasEffects
	var arguments []string
	signature := t.findCallee(call).(*types.Func).Signature()
	if receiver := signature.Recv(); receiver != nil {
		operand := ast.Unparen(call.Fun).(*ast.SelectorExpr).X
		arguments = append(arguments, t.translateArgument(operand, callee.writtenPointers[receiver]))
	}
	for i, argument := range call.Args {
		arguments = append(arguments, t.translateArgument(argument, callee.writtenPointers[signature.Params().At(i)]))
	}
	text := callee.name + "(" + strings.Join(arguments, ", ") + ")"
	if callee.testsFeature {
		text = fmt.Sprintf("SIMT_FEATURE(%s, %s)", arguments[len(arguments)-1], text)
	}
	if t.isHoisting && callee.resultType != "void" {
		return t.declareTemporary("result", callee.resultType, text)
	}
	return text
}

// translateArgument lets a callee write only through pointers to local variables, so that it needs no barrier.
func (t *translator) translateArgument(argument ast.Expr, isWritten bool) string {
	if hasUnderlying[*types.Tuple](t.info.TypeOf(argument)) {
		reject(argument.Pos(), "passing several results as arguments is outside the kernel subset")
	}
	if address, isAddress := ast.Unparen(argument).(*ast.UnaryExpr); isAddress && address.Op == token.AND {
		argument = address.X
		t.findVariable(argument) // Rejects the address of a literal.
	}
	if isWritten {
		if t.findVariable(argument) == nil {
			reject(argument.Pos(), "a callee that writes through a pointer to a slice element is outside the kernel subset")
		}
		t.recordWrite(argument)
	}
	return t.translateExpression(argument)
}

func (t *translator) translateBuiltin(call *ast.CallExpr) string {
	name := t.getCalleeName(call)
	switch target := t.info.Types[call.Fun]; {
	case target.IsType() && hasUnderlying[*types.Basic](target.Type):
		return t.translateType(target.Type, call.Pos()) + "(" + t.translateExpression(call.Args[0]) + ")"
	case name == "len" && hasUnderlying[*types.Slice](t.info.TypeOf(call.Args[0])):
		return "len(" + t.translateExpression(call.Args[0]) + ")"
	case name != "min" && name != "max":
		reject(call.Pos(), "calling %s is outside the kernel subset", types.ExprString(call.Fun))
	}
	text := t.translateTyped(call.Args[0])
	for _, argument := range call.Args[1:] {
		text = fmt.Sprintf("%s(%s, %s)", name, text, t.translateTyped(argument))
	}
	return text
}

// translateValues returns one C++ expression for each value, where a single call may have several.
func (t *translator) translateValues(expressions []ast.Expr) (values []string) {
	if tuple, isTuple := t.info.TypeOf(expressions[0]).(*types.Tuple); isTuple {
		results := t.declareTemporary("results", "auto", t.translateExpression(expressions[0]))
		for i := range tuple.Len() {
			values = append(values, fmt.Sprintf("%s.r%d", results, i))
		}
		return values
	}
	for _, expression := range expressions {
		values = append(values, t.translateExpression(expression))
	}
	return values
}

// needsHoisting reports whether the order of evaluation, which C++ leaves open, could matter among expressions:
// that is, whether they contain a call with effects, other than as the whole of the only one.
func (t *translator) needsHoisting(expressions ...ast.Expr) (found bool) {
	for _, expression := range expressions {
		for node := range ast.Preorder(expression) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall || len(expressions) == 1 && node == expression {
				continue
			}
			if callee := t.resolveFunction(call); callee != nil && callee.hasEffects {
				return true
			}
		}
	}
	return false
}

func (t *translator) withHoisting(isHoisting bool, translate func()) {
	outer := t.isHoisting
	defer func() { t.isHoisting = outer }()
	t.isHoisting = isHoisting
	translate()
}

// translateFullExpression emits no statement: hoisted calls go in a lambda, so the result can be a loop condition.
func (t *translator) translateFullExpression(expression ast.Expr) (text string) {
	lines := t.collectLines(func() {
		t.withHoisting(t.needsHoisting(expression), func() { text = t.translateExpression(expression) })
	})
	if lines == nil {
		return text
	}
	return lambdaHeader + formatBlock(append(lines, "return "+text+";")) + "()"
}
