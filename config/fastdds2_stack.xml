<?xml version="1.0"?>
<!-- `roqsim run` uses this profile with Fast DDS 2: fastdds3_stack.xml, in the older spelling. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <participant profile_name="roqsim" is_default_profile="true">
      <rtps>
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>

    <data_writer profile_name="roqsim" is_default_profile="true">
      <times>
        <nackSupressionDuration><sec>0</sec><nanosec>10000000</nanosec></nackSupressionDuration>
        <heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
