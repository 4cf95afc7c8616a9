# A stand-in for an old solver: it reads a deck, and writes a table to fort.7. Usage: awk -f tank.awk DECK
{ card[$1] = $2 }
END {
    level = card["HEIGHT"]
    print "RESULTS\n  MINUTE         LEVEL" > "fort.7"
    for (step = 0; step <= 900; step++) {
        if (step % 100 == 0) printf "%8d  %12.6E\n", step / 10, level > "fort.7"
        level -= 0.1 * card["HOLE"] * level ^ card["POWER"]
        if (level < 0) level = 0
    }
    print "NORMAL END" > "fort.7"
}
