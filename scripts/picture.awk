# Turns the output of `tmux capture-pane -ep` into an SVG picture. Block and line glyphs are drawn
# as shapes, so that they join up in any font. Set LIGHT=1 for a light background.
function colour(n,    levels, grey) {
    if (n < 16) return BASIC[n % 8 + 1]
    if (n > 231) return sprintf("#%02x%02x%02x", grey = 8 + (n - 232) * 10, grey, grey)
    split("0 95 135 175 215 255", levels)
    n -= 16
    return sprintf("#%02x%02x%02x", levels[int(n / 36) + 1], levels[int(n / 6) % 6 + 1], levels[n % 6 + 1])
}
function restyle(list,    codes, count, i) {
    count = split(list == "" ? "0" : list, codes, ";")
    for (i = 1; i <= count; i++) {
        if (codes[i] == 0) { ink = INK; behind = ""; bold = reverse = 0 }
        else if (codes[i] == 1) bold = 1
        else if (codes[i] == 7) reverse = 1
        else if (codes[i] == 22) bold = 0
        else if (codes[i] == 27) reverse = 0
        else if (codes[i] == 39) ink = INK
        else if (codes[i] == 49) behind = ""
        else if (codes[i] == 48) behind = colour(codes[i += 2])
        else if (codes[i] == 38) ink = colour(codes[i += 2])
        else if (codes[i] >= 30 && codes[i] < 38) ink = colour(codes[i] - 30)
    }
}
function box(x, y, w, h, fill, opacity) {
    boxes = boxes sprintf("<rect x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" fill=\"%s\"%s/>", x, y, w, h, fill,
        opacity < 1 ? " fill-opacity=\"" opacity "\"" : "")
}
# Letters are gathered into words, each of which is stretched to its cells in whatever font is used.
function end_word() {
    gsub(/&/, "\\&amp;", word); gsub(/</, "\\&lt;", word)
    if (word_cells)
        words = words sprintf("<text x=\"%d\" y=\"%d\" textLength=\"%d\" %s>%s</text>", word_x, NR * H + W - 5,
            word_cells * W, word_style, word)
    word = ""; word_cells = 0
}
function run(glyph, count,    x, y, fore, style) {
    x = column * W + W; y = (NR - 1) * H + W; fore = reverse ? PAPER : ink
    style = "fill=\"" fore "\"" (bold ? " font-weight=\"bold\"" : "")
    column += count
    if (reverse && ink == band_ink && x == band_x + band_width) band_width += count * W
    else if (reverse) { end_band(); band_ink = ink; band_x = x; band_width = count * W }
    if (behind) box(x, y + 1, count * W, H - 1, behind, 1)
    if (style != word_style || x != word_x + word_cells * W) end_word()
    if (glyph in HEIGHT) box(x, y + H - HEIGHT[glyph], count * W, HEIGHT[glyph], fore, glyph in SHADE ? SHADE[glyph] : 1)
    else if (glyph in LINE) box(x, y + H / 2 - LINE[glyph] / 2, count * W, LINE[glyph], fore, 1)
    else if (glyph == "▔") box(x, y, count * W, 1, fore, 1)
    else if (glyph == "▏") while (count--) box(x + count * W, y, 1.5, H, fore, 1)
    else if (glyph == "▌") while (count--) box(x + count * W, y + 1, W / 2, H - 1, fore, 1)
    else if (glyph != " ") {
        if (!word_cells) { word_x = x; word_style = style }
        for (word_cells += count; count; count--) word = word glyph
    }
}
# Reversed cells of one colour share one box, which lies under the rest of the line.
function end_band() {
    if (band_width)
        bands = bands sprintf("<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>", band_x,
            (NR - 1) * H + W + 1, band_width, H - 1, band_ink)
    band_width = 0
}
BEGIN {
    W = 9; H = 18
    PAPER = LIGHT ? "#ffffff" : "#16181d"; ink = INK = LIGHT ? "#202020" : "#d8dae0"
    split("#000000 #d04040 #30a040 #c0a020 #4070e0 #b050c0 #20a0b0 #c0c0c0", BASIC)
    for (i = split("▁ ▂ ▃ ▄ ▅ ▆ ▇ █", bars); i; i--) HEIGHT[bars[i]] = i * (H - 1) / 8
    SHADE["░"] = 0.3; SHADE["▒"] = 0.55; SHADE["▓"] = 0.8
    for (glyph in SHADE) HEIGHT[glyph] = H - 1
    LINE["─"] = 1; LINE["━"] = 3
}
{
    column = 0
    for (rest = $0; rest != ""; ) {
        if (match(rest, /^\033\[[0-9;]*m/)) {
            restyle(substr(rest, 3, RLENGTH - 3)); rest = substr(rest, RLENGTH + 1)
            continue
        }
        match(rest, /^.[\200-\277]*/); glyph = substr(rest, 1, RLENGTH)
        for (count = 0; index(rest, glyph) == 1; count++) rest = substr(rest, length(glyph) + 1)
        run(glyph, count)
    }
    if (column > widest) widest = column
    end_word(); end_band()
    body = body bands boxes words "\n"
    bands = boxes = words = ""
}
END {
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" ", (widest + 2) * W, NR * H + 2 * W
    printf "font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"15\">\n"
    printf "<rect width=\"100%%\" height=\"100%%\" fill=\"%s\"/>\n%s</svg>\n", PAPER, body
}
