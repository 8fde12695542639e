/**
 * The grammar, over the tokens of layout.ts, from Julia's loosest operator to its tightest. Chevrotain first runs each
 * rule on dummy tokens to record it, so whatever looks inside a result stands in an `ACTION`.
 */
import { EOF, type IToken, type TokenType } from "chevrotain";
import { refuse, type Diagnostic } from "../diagnostics/diagnostic.js";
import { joinSpans, textOf, type Source } from "../diagnostics/source.js";
import { LIMITS } from "../limits.js";
import { isWatchMacro, type Expr, type Iteration, type Name } from "./ast.js";
import { BaseParser, SPELLINGS, tooDeep, type Rule } from "./base.js";
import * as definitions from "./definitions.js";
import * as forms from "./forms.js";
import { macro as applyMacro } from "./macros.js";
import { MESSAGES } from "./messages.js";
import * as T from "./tokens.js";

export class Grammar extends BaseParser {
  /** The parentheses of each call, kept in case a `=` makes the call a definition. */
  private readonly listings = new WeakMap<Expr, forms.Listing>();

  constructor() {
    super([...T.LEXED, ...T.DERIVED], { maxLookahead: 1, skipValidations: true, errorMessageProvider: MESSAGES });
    this.performSelfAnalysis();
  }

  /** The file's statements. One that does not parse is reported and left out. */
  parse(source: Source, tokens: IToken[], report: (problem: Diagnostic) => void): Expr[] {
    this.input = tokens;
    [this.source, this.report, this.depth] = [source, report, 0];
    const statements = this.file();
    const rest = this.errors.at(-1);
    if (rest?.name === "NotAllInputParsedException") this.reportUnexpected(rest.token, rest.message);
    return statements;
  }

  private readonly file: Rule<Expr[]> = this.RULE("file", () => this.SUBRULE(this.statements));

  private readonly statements: Rule<Expr[]> = this.RULE("statements", () => {
    const statements: Expr[] = [];
    const closers = [EOF, T.End, T.Else, T.ElseIf];
    if (this.RECORDING_PHASE) this.MANY(() => this.SUBRULE(this.line));
    while (!this.RECORDING_PHASE && !closers.includes(this.LA(1).tokenType)) {
      const start = this.LA(1);
      const depth = this.depth;
      try {
        const statement = this.SUBRULE(this.line);
        if (statement) statements.push(statement);
      } catch (error) {
        this.depth = depth;
        this.recover(error, start);
      }
    }
    return statements;
  });

  private readonly line: Rule<Expr | undefined> = this.RULE("line", () =>
    this.OR<Expr | undefined>([
      { ALT: () => void this.CONSUME(T.Newline) },
      { ALT: () => void this.CONSUME(T.Semicolon) },
      {
        ALT: () => {
          const statement = this.SUBRULE(this.statement);
          const enders = [T.Newline, T.Semicolon, EOF, T.End, T.Else, T.ElseIf];
          if (!this.RECORDING_PHASE && !enders.includes(this.LA(1).tokenType)) this.CONSUME1(T.Newline);
          return statement;
        },
      },
    ]),
  );

  private readonly block: Rule<Expr> = this.RULE("block", (): Expr => {
    const start = this.LA(0);
    const statements = this.SUBRULE(this.statements);
    return this.ACTION(() => ({ kind: "block", statements, span: this.since(start) }));
  });

  /** An expression in which bare commas make a tuple. */
  private readonly statement: Rule<Expr> = this.RULE("statement", (): Expr => this.assignment(this.bareTuple, true));

  /** An expression that a comma ends. */
  private readonly expression: Rule<Expr> = this.RULE("expression", (): Expr => this.assignment(this.ternary, false));

  private readonly bareTuple: Rule<Expr> = this.RULE("bareTuple", (): Expr => {
    const start = this.LA(1);
    const items = [this.SUBRULE(this.ternary)];
    let isTuple = false;
    this.MANY(() => {
      this.CONSUME(T.Comma);
      isTuple = true;
      this.OPTION(() => items.push(this.SUBRULE1(this.ternary)));
    });
    return this.ACTION(() => (isTuple ? { kind: "tuple", items, span: this.since(start) } : items[0]));
  });

  private readonly ternary: Rule<Expr> = this.RULE("ternary", (): Expr => {
    const condition = this.SUBRULE(this.either);
    const choice = this.OPTION((): Expr => {
      this.CONSUME(T.Question);
      const consequent = this.nested(() => this.SUBRULE(this.expression));
      this.CONSUME(T.Otherwise);
      const alternative = this.nested(() => this.SUBRULE1(this.expression));
      return this.ACTION(() => {
        return { kind: "if", condition, consequent, alternative, span: joinSpans(condition.span, alternative.span) };
      });
    });
    return choice ?? condition;
  });

  private readonly either: Rule<Expr> = this.RULE("either", (): Expr => this.chain("logical", this.both, T.Or));
  private readonly both: Rule<Expr> = this.RULE("both", (): Expr => this.chain("logical", this.comparison, T.And));
  private readonly comparison: Rule<Expr> = this.RULE("comparison", (): Expr =>
    this.chain("comparison", this.pipe, T.Compare, T.In),
  );

  private readonly pipe: Rule<Expr> = this.RULE("pipe", (): Expr => {
    const chain = this.chain("chain", this.range, T.Pipe);
    return this.ACTION(() => forms.piped(chain));
  });

  private readonly range: Rule<Expr> = this.RULE("range", (): Expr => {
    const parts = [this.SUBRULE(this.sum)];
    this.MANY(() => {
      this.CONSUME(T.Colon);
      parts.push(this.SUBRULE1(this.sum));
    });
    const dots = this.OPTION(() => this.CONSUME(T.Ellipsis));
    return this.ACTION(() => {
      const operand = forms.range(parts);
      return dots ? { kind: "splat", operand, span: joinSpans(operand.span, this.spanOf(dots)) } : operand;
    });
  });

  private readonly sum: Rule<Expr> = this.RULE("sum", (): Expr => this.chain("chain", this.product, T.Plus));
  private readonly product: Rule<Expr> = this.RULE("product", (): Expr => this.chain("chain", this.shift, T.Times));
  private readonly shift: Rule<Expr> = this.RULE("shift", (): Expr => this.chain("chain", this.juxtaposed, T.Shift));
  private readonly juxtaposed: Rule<Expr> = this.RULE("juxtaposed", (): Expr =>
    this.chain("chain", this.unary, T.Juxtapose),
  );

  private readonly unary: Rule<Expr> = this.RULE("unary", (): Expr =>
    this.OR({
      DEF: [
        {
          ALT: () => {
            const token = this.CONSUME(T.Prefix);
            const operand = this.nested(() => this.SUBRULE(this.unary));
            return this.ACTION(() => forms.unary(this.operatorOf(token), operand));
          },
        },
        { ALT: () => this.SUBRULE(this.power) },
      ],
    }),
  );

  private readonly power: Rule<Expr> = this.RULE("power", (): Expr => {
    let base = this.SUBRULE(this.postfix);
    this.OPTION(() => {
      this.CONSUME(T.DoubleColon);
      const type = this.SUBRULE1(this.postfix);
      base = this.ACTION(() => ({ kind: "typed", value: base, type, span: joinSpans(base.span, type.span) }));
    });
    this.OPTION1(() => {
      this.CONSUME(T.Arrow);
      const body = this.nested(() => this.SUBRULE(this.expression));
      base = this.ACTION(() => definitions.lambda(base, body));
    });
    this.OPTION2(() => {
      const token = this.CONSUME(T.Power);
      const operand = this.nested(() => this.SUBRULE(this.juxtaposed));
      base = this.ACTION(() => this.linked("chain", base, [{ operator: this.operatorOf(token), operand }]));
    });
    return base;
  });

  private readonly postfix: Rule<Expr> = this.RULE("postfix", (): Expr => {
    const start = this.LA(1);
    let target = this.SUBRULE(this.primary);
    let suffixes = 0;
    const call = (listing: forms.Listing, dotted: boolean): Expr =>
      this.ACTION(() => {
        const made = forms.call(target, listing, dotted);
        this.listings.set(made, listing);
        return made;
      });
    const dotted = (): Expr => {
      this.CONSUME(T.Dot);
      return this.OR1<Expr>([
        { ALT: () => call(this.listing(1, T.CallParen), true) },
        { ALT: () => ({ kind: "field", target, field: this.SUBRULE(this.name), span: this.since(start) }) },
      ]);
    };
    const index = (): Expr => {
      this.CONSUME(T.IndexBracket);
      const inside = this.SUBRULE(this.brackets);
      return this.ACTION(() => forms.index(target, inside));
    };
    const transpose = (): Expr => {
      this.CONSUME(T.Quote);
      return { kind: "transpose", operand: target, span: this.since(start) };
    };
    const doBlock = (): Expr => {
      const token = this.CONSUME(T.Do);
      const head: Expr[] = [];
      this.MANY_SEP({ SEP: T.Comma, DEF: () => head.push(this.SUBRULE(this.ternary)) });
      const body = this.SUBRULE(this.block);
      this.CONSUME(T.End);
      return this.ACTION(() => definitions.withDoBlock(target, head, body, this.since(token)));
    };
    const curly = (): Expr => {
      const { groups } = this.listing(2, T.TypeBrace);
      return this.ACTION(() => ({ kind: "curly", target, parameters: groups.flat(), span: this.since(start) }));
    };
    const plainCall = (): Expr => call(this.listing(0, T.CallParen), false);
    this.MANY(() => {
      target = this.OR([plainCall, dotted, index, transpose, doBlock, curly].map((ALT) => ({ ALT })));
      if (++suffixes > LIMITS.nesting) tooDeep(this.spanOf(this.LA(0)));
    });
    return target;
  });

  private readonly name: Rule<Name> = this.RULE("name", (): Name => {
    const token = this.CONSUME(T.Identifier);
    return { kind: "name", name: SPELLINGS.get(token.image) ?? token.image, span: this.spanOf(token) };
  });

  private readonly primary: Rule<Expr> = this.RULE("primary", (): Expr => {
    const start = this.LA(1);
    const span = this.spanOf(start);
    const parenthesised = (): Expr => {
      const listing = this.listing(0, T.OpenParen);
      return this.ACTION(() => forms.parenthesised(listing));
    };
    const text = (): Expr => {
      this.CONSUME(T.Text);
      return this.ACTION(() => ({ kind: "string", value: forms.stringValue(textOf(span)), span }));
    };
    const unnamed = (): Expr => {
      this.CONSUME(T.DoubleColon);
      const type = this.nested(() => this.SUBRULE(this.postfix));
      return { kind: "typed", value: { kind: "name", name: "_", span }, type, span: this.since(start) };
    };
    const undotted = (): Expr => {
      this.CONSUME(T.Dollar);
      return { kind: "macro", name: "$", body: this.nested(() => this.SUBRULE(this.primary)), span: this.since(start) };
    };
    const alternatives: (() => Expr)[] = [
      () => this.SUBRULE(this.name),
      () => ({ kind: "number", text: this.CONSUME(T.Numeral).image, span }),
      () => ({ kind: "boolean", value: this.CONSUME(T.Truth).image === "true", span }),
      () => ({ kind: "bound", which: this.CONSUME(T.Bound).image === "end" ? "end" : "begin", span }),
      () => ({ kind: this.CONSUME(T.Jump).image === "break" ? "break" : "continue", span }),
      () => (this.CONSUME(T.Whole), { kind: "colon", span }),
      () => (this.CONSUME(T.SymbolMark), { ...this.SUBRULE1(this.name), kind: "symbol", span: this.since(start) }),
      () => (this.CONSUME(T.OpenBracket), this.SUBRULE(this.brackets)),
      () => this.nested(() => this.SUBRULE(this.prefixed)),
      () => this.SUBRULE(this.compound),
      parenthesised,
      text,
      unnamed,
      undotted,
    ];
    return this.OR(alternatives.map((ALT) => ({ ALT })));
  });

  /** Forms that a word starts and that run to the end of the statement. */
  private readonly prefixed: Rule<Expr> = this.RULE("prefixed", (): Expr => {
    const start = this.LA(1);
    const leave = (): Expr => {
      this.CONSUME(T.Return);
      return { kind: "return", value: this.OPTION(() => this.SUBRULE(this.statement)), span: this.since(start) };
    };
    const constant = (): Expr => {
      this.CONSUME(T.Const);
      const assignment = this.SUBRULE1(this.statement);
      return this.ACTION(() => forms.constant(this.spanOf(start), assignment));
    };
    const macro = (): Expr => {
      this.CONSUME(T.MacroName);
      const spaced = (): Expr[][] => {
        const args = [this.SUBRULE2(this.statement)];
        this.OPTION1({ GATE: () => this.LA(1).tokenType === T.Text, DEF: () => args.push(this.SUBRULE(this.primary)) });
        this.MANY({
          GATE: () => isWatchMacro(start.image.slice(1)),
          DEF: () => (this.CONSUME(T.Gap), args.push(this.SUBRULE3(this.statement))),
        });
        return [args];
      };
      const groups = this.OR1([
        { ALT: () => this.listing(0, T.CallParen).groups },
        { ALT: () => this.listing(1, T.TypeBrace).groups },
        { ALT: spaced },
      ]);
      return this.ACTION(() => applyMacro(this.spanOf(start), groups.flat(), this.spanOf(this.LA(0))));
    };
    return this.OR([leave, constant, macro].map((ALT) => ({ ALT })));
  });

  /** Forms that `end` closes. */
  private readonly compound: Rule<Expr> = this.RULE("compound", (): Expr => {
    const start = this.LA(1);
    const definition = (): Expr => {
      this.CONSUME(T.Function);
      const callee = this.OPTION(() => this.SUBRULE(this.qualifiedName));
      const listing = this.OR1([
        { ALT: () => this.listing(0, T.CallParen) },
        { GATE: () => !callee, ALT: () => this.listing(1, T.OpenParen) },
      ]);
      const returns = this.OPTION1(() => (this.CONSUME(T.DoubleColon), this.SUBRULE(this.postfix)));
      const where = this.SUBRULE(this.where);
      const body = this.SUBRULE(this.block);
      return this.ACTION(() => definitions.definition({ callee, listing, returns, where }, body, this.since(start)));
    };
    const struct = (): Expr => {
      this.CONSUME(T.Struct);
      const head = this.SUBRULE(this.comparison);
      const members = this.SUBRULE(this.statements);
      return this.ACTION(() => definitions.struct(head, members, start.image === "abstract", this.since(start)));
    };
    const letBlock = (): Expr => {
      this.CONSUME(T.Let);
      const given: Expr[] = [];
      this.MANY_SEP({ SEP: T.Comma, DEF: () => given.push(this.SUBRULE(this.expression)) });
      const body = this.SUBRULE4(this.block);
      return this.ACTION(() => ({ kind: "let", bindings: given.map(forms.binding), body, span: this.since(start) }));
    };
    const forLoop = (): Expr => {
      this.CONSUME(T.For);
      const iterations = this.SUBRULE(this.iterations);
      const body = this.SUBRULE1(this.block);
      return { kind: "for", iterations, body, span: this.since(start) };
    };
    const whileLoop = (): Expr => {
      this.CONSUME(T.While);
      const condition = this.SUBRULE(this.ternary);
      const body = this.SUBRULE2(this.block);
      return { kind: "while", condition, body, span: this.since(start) };
    };
    const branch = (): Expr => (this.CONSUME(T.If), this.SUBRULE(this.arms));
    const begin = (): Expr => (this.CONSUME(T.Begin), this.SUBRULE3(this.block));
    const made = this.OR([definition, struct, forLoop, whileLoop, branch, begin, letBlock].map((ALT) => ({ ALT })));
    this.CONSUME(T.End);
    return { ...made, span: this.since(start) };
  });

  /** `f`, or `Base.f`. */
  private readonly qualifiedName: Rule<Expr> = this.RULE("qualifiedName", (): Expr => {
    const start = this.LA(1);
    const target = this.SUBRULE(this.name);
    const field = this.OPTION(() => (this.CONSUME(T.Dot), this.SUBRULE1(this.name)));
    return field ? { kind: "field", target, field, span: this.since(start) } : target;
  });

  private readonly where: Rule<Expr[]> = this.RULE("where", () => {
    const parameters: (readonly Expr[])[] = [];
    this.MANY(() => {
      this.CONSUME(T.Where);
      const inBraces = (): readonly Expr[] => this.listing(0, T.TypeBrace).groups?.[0];
      parameters.push(this.OR([{ ALT: inBraces }, { ALT: () => [this.SUBRULE(this.comparison)] }]));
    });
    return parameters.flat();
  });

  private readonly arms: Rule<Expr> = this.RULE("arms", (): Expr => {
    const start = this.LA(0);
    const condition = this.SUBRULE(this.ternary);
    const consequent = this.SUBRULE(this.block);
    const alternative = this.OPTION(() =>
      this.OR([
        { ALT: () => (this.CONSUME(T.ElseIf), this.nested(() => this.SUBRULE(this.arms))) },
        { ALT: () => (this.CONSUME(T.Else), this.SUBRULE1(this.block)) },
      ]),
    );
    return { kind: "if", condition, consequent, alternative, span: this.since(start) };
  });

  private readonly iterations: Rule<Iteration[]> = this.RULE("iterations", () => {
    const iterations: Iteration[] = [];
    this.AT_LEAST_ONE_SEP({
      SEP: T.Comma,
      DEF: () => {
        const pattern = this.SUBRULE(this.primary);
        this.OR([{ ALT: () => this.CONSUME(T.In) }, { ALT: () => this.CONSUME(T.Equals) }]);
        const source = this.SUBRULE(this.ternary);
        this.ACTION(() => iterations.push({ pattern: forms.pattern(pattern), source }));
      },
    });
    return iterations;
  });

  /** An expression in a list, which may be the body of a generator. */
  private readonly item: Rule<Expr> = this.RULE("item", (): Expr => {
    const start = this.LA(1);
    const body = this.SUBRULE(this.expression);
    const iterations = this.OPTION(() => (this.CONSUME(T.Over), this.SUBRULE(this.iterations)));
    const filter = this.OPTION1(() => (this.CONSUME(T.Filter), this.SUBRULE(this.ternary)));
    return iterations ? { kind: "generator", body, iterations, filter, span: this.since(start) } : body;
  });

  /** What follows a `(`. */
  private readonly parentheses: Rule<forms.Listing> = this.RULE("parentheses", () => {
    const start = this.LA(0);
    const groups: Expr[][] = [[]];
    let hasComma = false;
    const item = (site: number): void => {
      this.option(site, () => groups[groups.length - 1].push(this.subrule(site, this.item)));
    };
    item(0);
    this.MANY(() => {
      this.OR([
        { GATE: () => this.LA(0).tokenType !== T.Comma, ALT: () => (this.CONSUME(T.Comma), void (hasComma = true)) },
        { ALT: () => (this.CONSUME(T.Semicolon), void groups.push([])) },
      ]);
      item(1);
    });
    this.CONSUME(T.CloseParen);
    return { groups, hasComma, span: this.since(start) };
  });

  /** What follows a `[`. */
  private readonly brackets: Rule<Expr> = this.RULE("brackets", (): Expr => {
    const start = this.LA(0);
    const rows: Expr[][] = [];
    const separators = new Set<TokenType>();
    this.OPTION(() => {
      rows.push([this.SUBRULE(this.item)]);
      this.MANY(() => {
        const { tokenType } = this.OR([T.Comma, T.Semicolon, T.Gap].map((type) => ({ ALT: () => this.CONSUME(type) })));
        separators.add(tokenType);
        if (!this.RECORDING_PHASE && this.LA(1).tokenType === T.CloseBracket) return;
        const item = this.SUBRULE1(this.item);
        if (tokenType === T.Gap) rows[rows.length - 1].push(item);
        else rows.push([item]);
      });
    });
    this.CONSUME(T.CloseBracket);
    return this.ACTION(() => {
      const span = this.since(start);
      const first = rows[0]?.[0];
      if (!first) return { kind: "vector", items: [], span };
      if (first.kind === "generator" && separators.size === 0) return { ...first, kind: "comprehension", span };
      if (separators.has(T.Comma) && separators.size > 1) {
        const help = "in brackets `a -b` is two elements, and `a - b` is one";
        refuse("syntax", "these brackets mix commas with spaces or semicolons", span, help);
      }
      const joins = separators.has(T.Semicolon) || separators.has(T.Gap);
      return joins ? { kind: "matrix", rows, span } : { kind: "vector", items: rows.flat(), span };
    });
  });

  private listing(site: number, opener: TokenType): forms.Listing {
    this.consume(site, opener);
    return this.subrule(site, this.parentheses);
  }

  private assignment(side: Rule<Expr>, bare: boolean): Expr {
    const target = this.SUBRULE(side);
    const where = this.SUBRULE(this.where);
    const assigned = this.OPTION(() => {
      const token = this.OR([{ ALT: () => this.CONSUME(T.Equals) }, { ALT: () => this.CONSUME(T.Update) }]);
      const value = this.nested(() => this.SUBRULE(bare ? this.statement : this.expression));
      return this.ACTION(() => {
        const operator = this.operatorOf(token);
        const name = operator.name.slice(0, -1) || "=";
        return definitions.assignment(target, { ...operator, name }, value, where, this.listings);
      });
    });
    return assigned ?? this.ACTION(() => (where.length > 0 ? definitions.misplacedWhere(where[0]) : target));
  }
}
