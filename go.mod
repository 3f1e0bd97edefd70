module github.com/hame/hame

go 1.26.0
