name: Lineage check
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # dbt-duckdb and lineage-db
      - name: Fetch the production database
        run: gh release download production --pattern shop.duckdb
      - run: dbt deps && dbt compile
      - name: Check
        run: lineage-db check shop.duckdb --dbt . --markdown > comment.md
      - name: Comment
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        env:
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file comment.md
