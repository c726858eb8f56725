# Says who runs in a container, and who owns what in each folder that is given. It only reads.
exec 2>/dev/null
export LC_ALL=C
for process in /proc/[0-9]*; do
  [ "$process" = /proc/$$ ] && continue
  uid='' gid='' groups='' capabilities=''
  while read -r field first rest; do
    case $field in
    Uid:) uid=${rest##*[!0-9]} ;;
    Gid:) gid=${rest##*[!0-9]} ;;
    Groups:) groups="$first $rest" ;;
    CapEff:) capabilities=$first ;;
    esac
  done <"$process/status"
  echo "process $capabilities $uid $gid $groups"
done
ls -ldn /
for folder; do
  ls -ldn "$folder" "$folder"/* "$folder"/.[!.]* "$folder"/*/* "$folder"/*/.[!.]* "$folder"/*/*/*
done
