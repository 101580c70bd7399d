// Markdown becomes elements and text nodes, never HTML. Links and images stay text, so an answer loads no URL.
import { Lexer, Marked, type MarkedToken, type Token, type Tokens } from "marked";
import { Fragment, type ReactNode, useMemo } from "react";

type RenderMarker = (number: number) => ReactNode;

const ignoreSyntax = () => undefined;
const { defaults: lexerOptions } = new Marked({
  breaks: true,
  tokenizer: { def: ignoreSyntax, html: ignoreSyntax, tag: ignoreSyntax },
  extensions: [
    {
      name: "marker",
      level: "inline",
      tokenizer(source) {
        const match = /^\[(\d{1,3})\]/.exec(source);
        return match ? { type: "marker", raw: match[0], number: Number(match[1]) } : undefined;
      },
    },
  ],
});

const ENTITIES: Record<string, string> = { amp: "&", apos: "'", gt: ">", lt: "<", nbsp: "\u00a0", quot: '"' };

const decodeEntities = (text: string) =>
  text.replace(/&(amp|apos|gt|lt|nbsp|quot);/g, (entity, name) => ENTITIES[name] ?? entity);

function renderTokens(tokens: Token[] | undefined, renderMarker: RenderMarker): ReactNode {
  return tokens?.map((token, index) => (
    <Fragment key={index}>
      {token.type === "marker"
        ? (renderMarker(token.number) ?? token.raw)
        : renderToken(token as MarkedToken, renderMarker)}
    </Fragment>
  ));
}

function renderTable({ header, rows }: Tokens.Table, renderMarker: RenderMarker) {
  const renderRow = (cells: Tokens.TableCell[], Cell: "th" | "td") =>
    cells.map((cell, index) => (
      <Cell key={index} data-align={cell.align}>
        {renderTokens(cell.tokens, renderMarker)}
      </Cell>
    ));
  return (
    <table>
      <thead>
        <tr>{renderRow(header, "th")}</tr>
      </thead>
      <tbody>
        {rows.map((cells, index) => (
          <tr key={index}>{renderRow(cells, "td")}</tr>
        ))}
      </tbody>
    </table>
  );
}

function renderToken(token: MarkedToken, renderMarker: RenderMarker): ReactNode {
  const children = "tokens" in token ? renderTokens(token.tokens, renderMarker) : undefined;
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{children}</p>;
    case "heading":
      return <h3 data-depth={token.depth}>{children}</h3>;
    case "blockquote":
      return <blockquote>{children}</blockquote>;
    case "list": {
      const items = renderTokens(token.items, renderMarker);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "list_item":
      return <li>{children}</li>;
    case "table":
      return renderTable(token, renderMarker);
    case "code":
      return (
        <pre>
          <code>{token.text}</code>
        </pre>
      );
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{children}</strong>;
    case "em":
      return <em>{children}</em>;
    case "del":
      // A single tilde usually writes a range, as in "5~10".
      return token.raw.startsWith("~~") ? <del>{children}</del> : <>~{children}~</>;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "link":
      return token.raw.startsWith("[") ? (
        <>
          {children} ({token.href})
        </>
      ) : (
        token.text
      );
    case "image":
    case "escape":
      return token.text;
    case "text":
      return children ?? decodeEntities(token.text);
    default:
      return token.raw;
  }
}

/** `renderMarker` renders a citation marker such as `[2]`, or returns undefined to leave it as text. */
export function Markdown({ text, renderMarker }: { text: string; renderMarker: RenderMarker }) {
  const tokens = useMemo(() => Lexer.lex(text, { ...lexerOptions }), [text]);
  return <div className="markdown">{renderTokens(tokens, renderMarker)}</div>;
}
